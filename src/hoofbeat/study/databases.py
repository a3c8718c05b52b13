"""The keys that name a table or a query in a database, in place of a file."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from hoofbeat.study.section import Section, no_address

_LITERAL_OR_COMMENT = r"""'[^']*'|"[^"]*"|--[^\r\n]*"""
_READS = re.compile(r"(?>\s|\(|--[^\r\n]*|/\*.*?\*/)*(select|with|from|values|table)\b", re.IGNORECASE | re.DOTALL)


def _variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError(
            "should be the bare name of an environment variable, such as WAREHOUSE_URL. Put the address in that "
            "variable, and keep it out of the study file"
        )
    return name


def _one_reading_statement(query: str) -> str:
    """A second statement could end the read-only transaction, and then write.

    Databases disagree on where a quotation or a comment ends if it has a backslash, a dollar sign or the like. A query
    with one of those may therefore have no semicolon inside it at all.
    """
    query = query.strip().rstrip("; \t\r\n")
    is_plain = not re.search(r"[\\$`#\[]|/\*|\b[qQ]'", query)
    if ";" in (re.sub(_LITERAL_OR_COMMENT, "", query) if is_plain else query):
        raise ValueError("should be one statement. Take out the semicolon inside it, or write that as chr(59)")
    if not _READS.match(query):
        raise ValueError("may only read, so it must begin with SELECT or WITH")
    return query


Variable = Annotated[str, AfterValidator(_variable_name)]
"""The environment variable that holds a database's address."""
Name = Annotated[str, BeforeValidator(no_address), Field(min_length=1)]


class FileOrDatabase(Section):
    """With a `database`, a subclass's `path` is filled in, and only names the rows in messages."""

    database: Variable | None = None
    table: Name | None = None
    query: Annotated[str, AfterValidator(_one_reading_statement)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _one_place(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        named = [key for key in ("table", "query") if isinstance(given.get(key), str)]
        if given.get("database") is None:
            if named:
                raise ValueError(f"`{named[0]}` needs `database`, the environment variable that holds the address")
            return given
        if "path" in given:
            raise ValueError("give either `path` or `database`")
        if len(named) != 1:
            raise ValueError("`database` needs either `table` or `query`")
        return given | {"path": cls._name_of(given)}

    @classmethod
    def _name_of(cls, given: dict[str, Any]) -> Path:
        return Path("database")

    def shown_as(self, purpose: str) -> Path:
        """What messages call a database's rows. A query has no name, so it is called after what it is for."""
        return table_label(str(self.database), self.table or f"{purpose} query")


def table_label(variable: str, name: str) -> Path:
    """A path, since messages name rows by their file's path or its last part."""
    return Path(variable, re.sub(r"[/\\]", "_", name))
