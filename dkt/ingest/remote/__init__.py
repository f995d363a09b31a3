"""Sources that a URL names: a database, or files in a store such as S3. Their drivers are imported on first use."""

from collections.abc import Callable

from dkt.errors import Unavailable

ATTEMPTS = 4
FIRST_WAIT = 1.0  # seconds; doubles with each attempt
TIMEOUT = 10  # seconds to connect
DATABASES = ("postgresql", "postgres", "mysql", "mariadb", "sqlite")


def scheme(source: str) -> str:
    """Without the driver of `postgresql+psycopg://`, and empty for a path."""
    start, is_url, _ = source.partition("://")
    return start.partition("+")[0].lower() if is_url and "/" not in start else ""


def retried[T](attempt: Callable[[], T]) -> T:
    """Try again while the source is `Unavailable`."""
    import tenacity

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(Unavailable),
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        wait=tenacity.wait_exponential(FIRST_WAIT),
        reraise=True,
    )(attempt)
