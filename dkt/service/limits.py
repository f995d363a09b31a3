"""How much one request may hold."""

MOST_BYTES = 16_000_000
MOST_CHARACTERS = 200  # of an id; three of them must fit an entry of a PostgreSQL index
MOST_SKILLS = 100  # of one answer
MOST_ANSWERS = 10_000
MOST_SKILLS_IN_ALL = 50_000  # the skills of all its answers
MOST_SECONDS_AHEAD = 366 * 86_400  # a student's later answers would all count as late
MOST_CANDIDATES = 20_000

# For /invocations.
MOST_ROWS = 100_000
MOST_COLUMNS = 100
MOST_CELLS = 1_000_000  # students times skills
