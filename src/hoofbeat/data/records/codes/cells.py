"""The codes that a cell holds."""

import re
from collections.abc import Iterable
from decimal import Decimal, InvalidOperation

from hoofbeat.data.records.codes import icd
from hoofbeat.data.records.codes.spelling import BEFORE_THE_DOT, LOCAL, SHAPES, standard
from hoofbeat.study.sources import EITHER_ICD

_SEPARATORS = re.compile(r"""[\s,;|/&\[\]{}()'"]+|\+(?=\s*\w)""")
_LISTED = re.compile(r"[,;|]")
_DECIMAL_COMMA = re.compile(r"[A-Za-z]?\d+,\d\d?")
_CAPITALS = re.compile(r"[A-Z\d][A-Z\d._-]{2,}")
_LETTERS_AND_DIGITS = re.compile(r"[A-Za-z]+\d\d[\w.]*|\d{3,}(\.\d+)?")


def pieces(cell: str) -> list[str]:
    return [piece for piece in _SEPARATORS.split(cell) if piece]


def codes_in(cell: str, system: str | None) -> list[str]:
    """A cell is divided only where every piece looks like a code, so that a name with a comma stays whole.

    >>> [codes_in(cell, None) for cell in ("I10, E22.0", "ACRO;HTN", "Diabetes, type 2")]
    [['I10', 'E22.0'], ['ACRO', 'HTN'], ['Diabetes, type 2']]
    >>> [codes_in(cell, "icd10") for cell in ("['I10', 'e22.0']", "E22.0 - Acromegaly", "E22,0", "E22 0")]
    [['I10', 'e22.0'], ['E22.0'], ['E22.0'], ['E22 0']]
    """
    if not _SEPARATORS.search(cell) or not (found := pieces(cell)):
        return [cell]
    if system in (None, LOCAL):
        shape = _CAPITALS if len(found) == len(_LISTED.findall(cell)) + 1 else _LETTERS_AND_DIGITS
        is_list = all(shape.fullmatch(piece) or _LETTERS_AND_DIGITS.fullmatch(piece) for piece in found)
        return list(dict.fromkeys(found)) if is_list else [cell]
    if system in (*BEFORE_THE_DOT, EITHER_ICD) and _DECIMAL_COMMA.fullmatch(cell):
        return [cell.replace(",", ".")]
    fits = [_fits(piece, system) for piece in found]
    if all(fits) or (system in (*icd.REVISIONS, EITHER_ICD) and sum(fits) > 1 and all(map(_has_digit, found))):
        return list(dict.fromkeys(found))
    is_described = fits[0] and sum(fits) == 1 and re.search(r"[^\W\d]{3}", cell[len(found[0]) :])
    return found[:1] if is_described else [cell]


def _has_digit(piece: str) -> bool:
    return any(map(str.isdigit, piece))


def _fits(piece: str, system: str) -> bool:
    """One cell may hold a diagnosis in both ICD revisions."""
    systems = icd.REVISIONS if system in (*icd.REVISIONS, EITHER_ICD) else [system]
    return len(piece) > 2 and any(re.match(SHAPES[one], standard(piece, one)) for one in systems)


def before_losing_zeros(number: str, system: str | None, listed: Iterable[str], dotted: bool | None) -> list[str]:
    """The codes that a spreadsheet would have stored as this number: those of ICD-9-CM, or else of the study's lists.

    `dotted` is whether its column writes codes with their dot, if that shows.

    >>> [before_losing_zeros(number, "icd9cm", [], None) for number in ("38.9", "253")]
    [['038.9'], ['253.0']]
    >>> before_losing_zeros("1120", "icd9cm", [], False), before_losing_zeros("1", None, ["001", "010"], None)
    (['1120', '01120'], ['001'])
    """
    if system != icd.ICD9:
        return [entry for entry in listed if _number(entry) is not None and _number(entry) == _number(number)]
    whole, _, decimals = number.partition(".")
    candidates = []
    if dotted is not False:
        candidates += [f"{whole:0>3}.{decimals:0<{length}}".rstrip(".") for length in range(len(decimals), 3)]
    if not decimals and not dotted:
        candidates += [whole.zfill(length) for length in range(max(len(whole), 3), 6)]
    shaped = (code for code in dict.fromkeys(candidates) if re.match(SHAPES[icd.ICD9], code))
    return [code for code in shaped if icd.is_whole_code(code, icd.ICD9)]


def _number(text: str) -> Decimal | None:
    try:
        return Decimal(text) if text[:1].isdigit() else None
    except InvalidOperation:
        return None
