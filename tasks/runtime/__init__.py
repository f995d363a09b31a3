"""What every stage stands on: DKT_HOME, and the Prefect task that runs it."""
