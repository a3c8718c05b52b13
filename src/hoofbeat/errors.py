"""The error that users see, and the wording that its messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Input was refused. The message names the file, the column, the cause and the fix, and no patient's value."""


class TooFewNewPatients(InputError):
    """Nothing is wrong with the data, so a schedule can wait for more."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A hint to end a message about an unknown name, or nothing if no known name is close.

    >>> suggest("lerners", ["learners", "selectors"])
    " Did you mean 'learners'?"
    """
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    close = get_close_matches(name.lower(), by_lower_case, n=1)
    return f" Did you mean {by_lower_case[close[0]]!r}?" if close else ""


def no_column(table: object, name: str, known: Iterable[str]) -> InputError:
    hint = suggest(name, known) or " Check the name in the study file."
    return InputError(f"{table} has no column {name!r}.{hint}")


def counted(count: int, noun: str, plural: str = "") -> str:
    """
    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
