"""A suite as its JSON file has it, and which of its expectations are still as they were drafted."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hoofbeat.cohort import Note
from hoofbeat.data.harmonising.columns import split_unit
from hoofbeat.data.harmonising.rules import Rules, VariableRule
from hoofbeat.data.names import name_key
from hoofbeat.errors import InputError
from hoofbeat.files import replacing

EXISTS = "expect_column_to_exist"
BETWEEN = "expect_column_values_to_be_between"
NOT_NULL = "expect_column_values_to_not_be_null"
IN_SET = "expect_column_values_to_be_in_set"
MATCHES = "expect_column_values_to_match_regex"


@dataclass(frozen=True)
class Expectation:
    type: str
    kwargs: dict[str, Any]
    stops: bool = True
    is_drafted: bool = False
    """False for one that a user wrote or edited."""
    meta: dict[str, Any] = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        named = [self.kwargs.get(key) for key in ("column", "column_A", "column_B")]
        return [name for name in (*named, *(self.kwargs.get("column_list") or ())) if isinstance(name, str)]


def checksum(kind: str, kwargs: dict[str, Any]) -> str:
    """Kept beside a drafted expectation, so that an edit shows. Some editors save 5.0 as 5."""
    plain = json.loads(json.dumps([kind, kwargs]), parse_int=float)
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:8]


def assumptions(rule: VariableRule) -> str:
    """A checksum of what a drafted expectation takes for granted about its variable."""
    return checksum(rule.kind, rule.model_dump(include={"unit", "limits", "bare_limits", "is_code", "scale"}))


def new_suite(name: str, about: str, entries: list[dict[str, Any]]) -> dict[str, Any]:
    return {"name": name, "notes": about, "meta": {"hoofbeat_format": 1}, "expectations": entries}


def save_draft(suite: dict[str, Any], path: Path) -> None:
    if not path.exists():  # another run may have saved one meanwhile
        with replacing(path) as file:
            file.write(json.dumps(suite, indent=2, ensure_ascii=False).encode() + b"\n")


def read_suite(path: Path) -> list[Expectation]:
    try:
        return parse_suite(json.loads(path.read_bytes()), path)
    except json.JSONDecodeError as error:
        cause = f"line {error.lineno}: this is not valid JSON ({error.msg})"
    except (OSError, UnicodeDecodeError):
        cause = "it cannot be read as UTF-8 text"
    raise InputError(f"{path}, {cause}. Correct it, or delete the file to have it drafted anew.")


def parse_suite(content: Any, path: Path) -> list[Expectation]:
    entries = content.get("expectations") if isinstance(content, dict) else None
    if not isinstance(entries, list):
        raise InputError(f'{path} has no list of "expectations". Delete the file to have it drafted anew.')
    found = []
    for number, entry in enumerate(entries, 1):
        kind = entry.get("type", entry.get("expectation_type")) if isinstance(entry, dict) else None
        if not isinstance(kind, str) or not isinstance(kwargs := entry.get("kwargs"), dict):
            raise InputError(f'{path}: expectation {number} needs a "type" and "kwargs".')
        meta = entry["meta"] if isinstance(entry.get("meta"), dict) else {}
        is_drafted = meta.get("drafted") == checksum(kind, kwargs)
        is_critical = str(entry.get("severity", "critical")).lower() not in ("warning", "info")
        found.append(Expectation(kind, kwargs, is_critical or ("drafted" in meta and not is_drafted), is_drafted, meta))
    return found


def _still_holds(one: Expectation, rule: VariableRule) -> bool:
    """What was drafted for a variable with no limits holds once the dictionary knows it, in its name's own unit."""
    unlimited = rule.model_copy(update={"limits": (None, None), "bare_limits": ()})
    unit = None if rule.unit == split_unit(rule.name)[1] else rule.unit
    earlier = (rule, unlimited, unlimited.model_copy(update={"unit": unit}))
    return "assumes" not in one.meta or one.meta["assumes"] in map(assumptions, earlier)


def for_rules(expectations: list[Expectation], rules: Rules, path: Path) -> tuple[list[Expectation], list[Note]]:
    """Under today's names, and without the drafted ones that an edit to the study file has made void."""
    ignored = set(map(name_key, rules.ignored))
    by_key = {
        key: rule for rule in rules.variables for key in (*rule.aliases, name_key(rule.name)) if key not in ignored
    }
    by_name = {rule.name: rule for rule in rules.variables}
    kept = []
    changed: dict[str, None] = {}
    for one in expectations:
        column = one.columns[0] if "column" in one.kwargs and one.columns else ""
        rule = by_name.get(column) or by_key.get(name_key(column)) if column else None
        is_dropped = not rule.predictor if rule else name_key(column) in ignored or one.meta.get("derived")
        if one.is_drafted and is_dropped:
            continue
        if one.is_drafted and rule and not _still_holds(one, rule):
            changed[rule.name] = None
        else:
            kept.append(replace(one, kwargs=one.kwargs | {"column": rule.name}) if rule else one)
    text = f"Its unit, type or limits have changed since {path.name} was drafted. Delete that file to draft it anew."
    return kept, [Note(text, "warning", variable=name) for name in changed]
