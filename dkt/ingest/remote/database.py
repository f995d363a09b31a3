"""A read-only connection to PostgreSQL, MySQL, MariaDB or SQLite."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from dkt.errors import BadInput, Unavailable
from dkt.ingest.column import as_array
from dkt.ingest.credentials import Address, shown
from dkt.ingest.documents.sheet import Document
from dkt.ingest.findings import Findings
from dkt.ingest.remote import TIMEOUT, scheme

if TYPE_CHECKING:
    import sqlalchemy

BATCH = 20_000  # rows that are Python objects at one time
DRIVERS = dict.fromkeys(["postgresql", "postgres"], "postgresql+psycopg")
DRIVERS |= dict.fromkeys(["mysql", "mariadb"], "mysql+pymysql")
EXTRAS = {"postgresql": "postgres", "mysql": "mysql"}
READ_ONLY = {
    "postgresql": "SET TRANSACTION READ ONLY",
    "mysql": "SET SESSION TRANSACTION READ ONLY",
    "mariadb": "SET SESSION TRANSACTION READ ONLY",
    "sqlite": "PRAGMA query_only = ON",
}


class Database(Document):
    """It has no sheets: a format that knows its tables asks for their rows."""

    def __init__(self, name: str, connection: "sqlalchemy.Connection", prefix: str | None) -> None:
        self.name, self.connection, self.findings, self.sheets = name, connection, Findings(), []
        self.prefix = prefix  # of the tables' names, if the URL gives one

    @cached_property
    def tables(self) -> set[str]:
        from sqlalchemy import inspect

        catalogue = inspect(self.connection)
        return {*catalogue.get_table_names(), *catalogue.get_view_names()}

    def quoted(self, table: str) -> str:
        return self.connection.dialect.identifier_preparer.quote_identifier(table)

    def select(self, query: str) -> pa.Table:
        """The rows as text, as a file would hold them, so that every database's types are read alike."""
        streamed = {"stream_results": True, "max_row_buffer": BATCH, "no_parameters": True}
        with self.connection.exec_driver_sql(query, execution_options=streamed) as result:
            names = list(result.keys())
            batches = [
                pa.record_batch([as_array(cells) for cells in zip(*rows, strict=True)], names)
                for rows in result.partitions(BATCH)
            ]
        return pa.Table.from_batches(batches, pa.schema([(name, pa.string()) for name in names]))


@contextmanager
def connected(source: str) -> Iterator[Database]:
    """A failure is `Unavailable` if it may pass, and otherwise `BadInput`."""
    from sqlalchemy import exc

    name, address = shown(source), Address.of(source)
    engine = _engine(source, address)
    try:
        connection = engine.connect()
    except exc.DBAPIError as error:
        raise Unavailable(f"Could not connect to {name}: {_cause(error.orig)}") from None
    except TypeError, ValueError, OverflowError:
        raise BadInput(f"The driver does not take the options in the address of {name}.") from None
    try:
        with connection:
            connection.exec_driver_sql(READ_ONLY[engine.name])
            yield Database(name, connection, address.options.get("prefix"))
    except exc.ResourceClosedError:
        raise BadInput("The query gives no rows. It must be one SELECT statement.") from None
    except exc.DBAPIError as error:
        # Only PostgreSQL keeps this class for what is no fault of the query, such as a replica's conflict.
        if error.connection_invalidated or (engine.name == "postgresql" and isinstance(error, exc.OperationalError)):
            raise Unavailable(f"Could not finish reading {name}: {_cause(error.orig)}") from None
        refused = f"{name} refused the query"  # and its reason may quote a cell
        raise BadInput(f"{refused}: {_cause(error.orig)}", f"{refused}. dkt inspect shows why.") from None


def _engine(source: str, address: Address) -> "sqlalchemy.Engine":
    import sqlalchemy

    options = {name: value for name, value in address.options.items() if name != "prefix"}
    try:
        url = sqlalchemy.make_url(f"{DRIVERS.get(address.scheme, address.scheme)}://{address.place}")
        if scheme(source) == "sqlite":
            uri = sqlite_file(source).as_uri()
            url = url.set(database=uri, query={"timeout": "60"} | options | {"mode": "ro", "uri": "true"})
        elif not url.database:
            raise ValueError
        else:
            options = {"connect_timeout": str(TIMEOUT)} | options
            url = url.set(username=address.user, password=address.password, query=options)
        return sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    except BadInput:
        raise
    except ImportError as error:
        extra = EXTRAS.get(url.get_backend_name(), "mysql")
        raise BadInput(f"{shown(source)} needs the package {error.name}: pip install 'dkt[{extra}]'") from None
    except sqlalchemy.exc.ArgumentError, ValueError:
        raise BadInput(f"{shown(source)} is no address of the form postgresql://USER:PASSWORD@HOST/DATABASE.") from None


def sqlite_file(source: str) -> Path:
    path = Path(Address.of(source).place.removeprefix("/")).expanduser().resolve()
    if not path.is_file():
        raise BadInput(f"There is no database {path}. Write sqlite:///relative/path or sqlite:////absolute/path.")
    return path


def _cause(error: BaseException | None) -> str:
    """The first line of what the driver says."""
    return str(error.args[-1] if error and error.args else error).partition("\n")[0]
