"""Codes: their standard spelling, their levels, and lists of them."""

from collections.abc import Iterable, Sequence

from hoofbeat.study.sources import Lookback

ALL = "all"
_ATC_LENGTHS = {"1": 1, "2": 3, "3": 4, "4": 5, "5": 7}
_ICD: dict[str | None, int] = {"icd9cm": 3, "icd9proc": 2, "icd10": 3}
"""How many characters come before the dot."""
_ICD_MARKS = ".-†+*!"
"""What may follow a code and is no part of it, as in E22.0† and E11.-."""
_USUAL_LEVELS: dict[str | None, tuple[str, ...]] = {"atc": ("2", "5"), **dict.fromkeys(_ICD, ("category", "code"))}


def standard(code: str, system: str | None) -> str:
    """ICD codes get their dot, and keep every zero. Codes of no known system stay as they are: case may matter.

    >>> [standard(code, "icd9cm") for code in ("0117", "117", "042", "0042", "250.0", "25000", "e8497", "v58.")]
    ['011.7', '117', '042', '004.2', '250.0', '250.00', 'E849.7', 'V58']
    """
    if system is None:
        return code
    code = "".join(code.upper().split())
    if system not in _ICD:
        return code
    if "." not in code:
        length = _ICD[system] + (system == "icd9cm" and code.startswith("E"))
        code = f"{code[:length]}.{code[length:]}"
    return code.rstrip(_ICD_MARKS)


def roll_up(code: str, lookback: Lookback) -> set[str]:
    """What a code in standard spelling counts towards.

    >>> sorted(roll_up("L04AX03", Lookback(system="atc"))), sorted(roll_up("E11.9", Lookback(system="icd10")))
    (['L04', 'L04AX03'], ['E11', 'E11.9'])
    """
    levels = {"code": code, "category": code.partition(".")[0], ALL: ALL}
    levels |= {level: code[:length] for level, length in _ATC_LENGTHS.items() if len(code) >= length}
    return {
        levels[level] for level in lookback.levels or _USUAL_LEVELS.get(lookback.system, ("code",)) if level in levels
    }


def listed(codes: Sequence[str], entries: Iterable[str], system: str | None) -> list[bool]:
    """Whether each code, in standard spelling, is in a list. An entry that ends in a star is a beginning.

    >>> listed(["253.0", "253.1", "584.9"], ["2530", "584*"], "icd9cm")
    [True, False, True]
    """
    entries = list(entries)
    whole = {standard(entry, system) for entry in entries if not entry.endswith("*")}
    beginnings = tuple(standard(entry[:-1], system) for entry in entries if entry.endswith("*"))
    return [code in whole or code.startswith(beginnings) for code in codes]


def resembling(codes: Sequence[str], entries: Iterable[str]) -> list[bool]:
    """Whether each code would be in a list if dots and letter case did not count.

    >>> resembling(["2530", "h01cb02", "02530"], ["253.0", "H01CB*"])
    [True, True, False]
    """
    bare_codes, bare_entries = ([text.upper().replace(".", "") for text in texts] for texts in (codes, entries))
    return listed(bare_codes, bare_entries, None)


def spelling(key: str, written: Iterable[str], system: str | None) -> str:
    """A feature is named as its source writes the code, so that users find it: ICD with or without the dot."""
    return key.replace(".", "") if system in _ICD and not any("." in code for code in written) else key
