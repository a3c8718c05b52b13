"""Read-only connections, each of which sees its database as it was at one moment.

This is the only module that knows an address. A driver's messages can quote it, or a row, so none is passed on.
"""

import os
import re
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import duckdb
import pyarrow as pa
import sqlalchemy
from sqlalchemy.exc import ArgumentError, NoSuchModuleError

from hoofbeat.data.databases.columns import from_values
from hoofbeat.errors import InputError

CELLS_PER_BATCH = 300_000
_READ_ONLY_SNAPSHOT = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"
_BEGIN = {
    # Without the second, a scan of a large table starts wherever another one has got to.
    "postgresql": (_READ_ONLY_SNAPSHOT, "SET LOCAL synchronize_seqscans = off"),
    "mysql": (_READ_ONLY_SNAPSHOT,),
    "mariadb": (_READ_ONLY_SNAPSHOT,),
    "oracle": ("SET TRANSACTION READ ONLY",),
    "sqlite": ("BEGIN",),
}
"""Other databases have no such statement. Their transaction, like every other, is rolled back."""
_PACKAGES = {"psycopg2": "'hoofbeat[postgres]'", "psycopg": "'psycopg[binary]'", "MySQLdb": "mysqlclient"}
_CAUSES = {
    r"read.?only": "Hoofbeat only reads, and this would write.",
    r"authentication|login failed|no password": "The user name or the password was refused.",
    r"permission denied|access denied|privilege": "This account may not read it.",
    r"set lock|is locked|different configuration": "Another program has it open for writing. Try again afterwards.",
    r"timeout|timed out": "It took longer than the database or the network allows.",
}

Choose = Callable[[Sequence[str]], list[int]]
"""From the names of a result's columns to the places of those that are wanted."""


class Snapshot(ABC):
    @abstractmethod
    def quote(self, name: str) -> str: ...

    @abstractmethod
    def schemas(self) -> list[str]: ...

    @abstractmethod
    def tables(self, schema: str | None) -> list[str]:
        """And views."""

    @abstractmethod
    def columns(self, quoted_table: str) -> list[str]: ...

    @abstractmethod
    def primary_key(self, name: Sequence[str]) -> list[str]: ...

    @abstractmethod
    def batches(self, query: str, choose: Choose) -> Iterator[pa.Table]:
        """The first has no rows, so that an empty result still has its columns."""


@contextmanager
def open_snapshot(variable: str) -> Iterator[Snapshot]:
    exits = ExitStack()
    try:
        with explained(f"the database in {variable}", "Check the address, and that the database is running."):
            url = _address(variable)
            is_duckdb = url.get_backend_name() == "duckdb"
            snapshot = _DuckDB(variable, url, exits) if is_duckdb else _SQLAlchemy(variable, url, exits)
        yield snapshot
    finally:
        with suppress(Exception):  # a lost connection cannot be closed, and has nothing to undo
            exits.close()


@contextmanager
def explained(what: Path | str, advice: str = "Try it in the database's own client to see why.") -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # noqa: BLE001  (drivers share no base class)
        if not isinstance(error.__cause__, Exception | None):  # DuckDB wraps what Ctrl-C raised
            raise error.__cause__ from None
        own = getattr(error, "orig", None) or error
        headline = str(own).partition("\n")[0]  # further lines quote the query
        cause = next((cause for sign, cause in _CAUSES.items() if re.search(sign, headline, re.IGNORECASE)), advice)
        raise InputError(
            f"Cannot read {what} ({type(own).__name__}). {cause} The database's own message is not shown, since it "
            "may quote the address or a patient's row."
        ) from None


def _address(variable: str) -> sqlalchemy.URL:
    if not (address := os.environ.get(variable, "").strip()):
        raise InputError(
            f"The environment variable {variable} is not set. Set it to the database's address, such as "
            "postgresql://USER:PASSWORD@HOST/DATABASE or sqlite:///FILE."
        )
    with suppress(ArgumentError, ValueError):
        url = sqlalchemy.make_url(address)
        # SQLAlchemy's own default for PostgreSQL is not the driver that `hoofbeat[postgres]` installs.
        return url.set(drivername="postgresql+psycopg2") if url.drivername in ("postgresql", "postgres") else url
    raise InputError(
        f"{variable} holds no address that SQLAlchemy can read. Write it as postgresql://USER:PASSWORD@HOST/DATABASE "
        "or sqlite:///FILE, with %40 for an @ in the password."
    )


def _file(variable: str, url: sqlalchemy.URL) -> Path:
    name = url.database or ""
    if not (file := Path(name.removeprefix("file:") if "uri" in url.query else name).expanduser()).is_file():
        raise InputError(
            f"There is no file at the address in {variable}. After three slashes a path is relative to the working "
            "directory, so an absolute one has four."
        )
    return file.absolute()


def _engine(variable: str, url: sqlalchemy.URL) -> sqlalchemy.Engine:
    options: dict[str, object] = {"poolclass": sqlalchemy.NullPool, "pool_logging_name": "hoofbeat"}
    if url.get_backend_name() == "sqlite":
        read_only, url = f"{_file(variable, url).as_uri()}?mode=ro", sqlalchemy.URL.create("sqlite")
        options["creator"] = lambda: sqlite3.connect(read_only, uri=True)
    try:
        engine = sqlalchemy.create_engine(url, **options)
    except NoSuchModuleError:
        raise InputError(
            f"SQLAlchemy does not know the kind of database that the address in {variable} begins with. Check its "
            "spelling, or install that database's SQLAlchemy package, such as snowflake-sqlalchemy."
        ) from None
    except ImportError as error:
        module = (error.name or url.get_driver_name()).partition(".")[0]
        raise InputError(
            f"The database in {variable} needs a driver. Install it with `pip install {_PACKAGES.get(module, module)}`."
        ) from None
    if engine.dialect.is_async:
        raise InputError(f"The address in {variable} names an asynchronous driver. Take out the + and that name.")
    engine.pool.logger.disabled = True  # type: ignore[union-attr]  # it logs the driver's words on a lost connection
    return engine


class _SQLAlchemy(Snapshot):
    def __init__(self, variable: str, url: sqlalchemy.URL, exits: ExitStack) -> None:
        self.connection = exits.enter_context(_engine(variable, url).connect())
        self.dialect = self.connection.dialect
        for statement in _BEGIN.get(self.dialect.name, ()):
            self.connection.exec_driver_sql(statement)
        self.inspector = sqlalchemy.inspect(self.connection)

    def quote(self, name: str) -> str:
        stored = self.dialect.denormalize_name(name) if self.dialect.requires_name_normalize else name
        quoted = self.dialect.identifier_preparer.quote_identifier(stored)
        return quoted.replace("%%", "%") if "format" in self.dialect.paramstyle else quoted  # there are no parameters

    def schemas(self) -> list[str]:
        return self.inspector.get_schema_names()

    def tables(self, schema: str | None) -> list[str]:
        names = []
        for kind in ("table", "view", "materialized_view", "foreign_table"):
            with suppress(NotImplementedError, AttributeError):  # not every database has every kind
                names += getattr(self.inspector, f"get_{kind}_names")(schema)
        return names

    def columns(self, quoted_table: str) -> list[str]:
        with self._run(f"SELECT * FROM {quoted_table} WHERE 1 = 0") as result:
            return list(result.keys())

    def primary_key(self, name: Sequence[str]) -> list[str]:
        with suppress(NotImplementedError, sqlalchemy.exc.NoSuchTableError):  # as some say of a view
            return self.inspector.get_pk_constraint(name[-1], ".".join(name[:-1]) or None)["constrained_columns"]
        return []

    def batches(self, query: str, choose: Choose) -> Iterator[pa.Table]:
        with self._run(query) as result:
            names = list(result.keys())
            places = choose(names)
            chosen = [names[place] for place in places]
            yield pa.table([pa.nulls(0)] * len(chosen), names=chosen)
            for rows in result.partitions(CELLS_PER_BATCH // len(names) + 1):
                columns = list(zip(*rows, strict=True))
                yield pa.table([from_values(columns[place]) for place in places], names=chosen)

    def _run(self, query: str) -> sqlalchemy.CursorResult:
        """As it is written: a colon or a per cent sign in it marks no parameter."""
        options = {"stream_results": True, "no_parameters": True}
        return self.connection.exec_driver_sql(query, execution_options=options)


class _DuckDB(Snapshot):
    """Its own connection needs no further package, and hands over whole columns."""

    def __init__(self, variable: str, url: sqlalchemy.URL, exits: ExitStack) -> None:
        settings: dict = {"autoinstall_known_extensions": False, "python_enable_replacements": False}
        self.connection = exits.enter_context(duckdb.connect(_file(variable, url), read_only=True, config=settings))
        exits.callback(self.connection.interrupt)  # or closing would wait for a query that Ctrl-C left running
        self.connection.execute("SET enable_progress_bar = false")

    def quote(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def schemas(self) -> list[str]:
        return self._first_column("SELECT DISTINCT table_schema FROM information_schema.tables")

    def tables(self, schema: str | None) -> list[str]:
        names = "table_schema, table_catalog || '.' || table_schema"
        query = f"SELECT table_name FROM information_schema.tables WHERE ? IN ({names})"
        return self._first_column(query, schema or "main")

    def columns(self, quoted_table: str) -> list[str]:
        return self._first_column(f"DESCRIBE {quoted_table}")

    def primary_key(self, name: Sequence[str]) -> list[str]:
        return self._first_column(
            "SELECT unnest(constraint_column_names) FROM duckdb_constraints() "
            "WHERE constraint_type = 'PRIMARY KEY' AND schema_name = ? AND table_name = ?",
            *("main", *name)[-2:],
        )

    def batches(self, query: str, choose: Choose) -> Iterator[pa.Table]:
        result = self.connection.execute(query)
        reader = result.to_arrow_reader(CELLS_PER_BATCH // len(result.description) + 1)
        places = choose(reader.schema.names)
        yield reader.schema.empty_table().select(places)
        for batch in reader:
            yield pa.Table.from_batches([batch]).select(places)

    def _first_column(self, query: str, *parameters: str) -> list[str]:
        return [row[0] for row in self.connection.execute(query, parameters).fetchall()]
