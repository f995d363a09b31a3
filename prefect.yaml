# `dkt up` deploys this file. With a server of your own: `prefect deploy --all`.
name: dkt

# The flows come from the installed package, so there is no code to fetch.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "."

deployments:
  - name: default
    entrypoint: flows.pipeline.pipeline
    work_pool: &pool
      name: dkt
    parameters:
      source: assistments-2009

  - name: default
    entrypoint: flows.retrain.retrain
    work_pool: *pool
    concurrency_limit: 1
    parameters:
      settle_seconds: 60 # a file changed more lately than this waits for the next run
    schedules:
      - slug: nightly
        cron: "0 2 * * *" # UTC, unless you add `timezone`

  - name: default
    entrypoint: flows.score.score
    work_pool: *pool

  - name: default
    entrypoint: flows.compare.compare
    work_pool: *pool

  - name: default
    entrypoint: flows.tune.tune
    work_pool: *pool

  - name: default
    entrypoint: flows.prune.prune
    work_pool: *pool
    parameters:
      days: 30 # stage outputs unused for this long are freed
    schedules:
      - slug: daily
        cron: "0 12 * * *"
