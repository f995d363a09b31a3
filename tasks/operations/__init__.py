"""What keeps runs in order while nobody watches: recovery, secrets, and telling a person of a fault."""
