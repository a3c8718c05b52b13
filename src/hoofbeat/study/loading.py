"""Reads a study file, and says where it is wrong."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from hoofbeat.errors import InputError, counted, suggest
from hoofbeat.study.schema import KEYS, Study, parse_study

LARGEST_FILE = 5_000_000
_MOST_VALUES = 1_000_000  # YAML's aliases let a small file unfold without end
_MOST_ERRORS = 10
_PLAIN_WORDS = {
    "tuple_type": "should be a list, such as [a, b]",
    "dict_type": "should be keys with values, such as {key: value}",
    "model_type": "should be keys with values, such as {key: value}",
    "string_type": "should be a single value. Put it in quotes if it holds a colon, comma or bracket",
    "string_pattern_mismatch": "may hold only letters, digits, spaces and . _ -",
    "float_parsing": "should be a number, written with a decimal point",
    "int_parsing": "should be a whole number",
    "bool_parsing": "should be true or false",
}

CONFIRM = "CONFIRM "
"""`init` puts it before a key whose line is a guess. A study that still has one is refused."""

Place = Sequence[str | int]


def load_study(study: Path | str | Mapping[str, Any]) -> Study:
    """From a study file, or from a dict of its keys, whose paths are then relative to the working directory."""
    if isinstance(study, Mapping):
        return _checked({key: value for key, value in study.items() if value is not None}, None, None)
    path = Path(study)
    root = _parse(path)
    try:
        return _checked(_plain(root, path, iter(range(_MOST_VALUES))), root, path)
    except RecursionError:
        raise InputError(f"{path} is nested too deeply, or has an alias that refers to itself.") from None


def _checked(keys: Mapping[str, Any], root: yaml.Node | None, path: Path | None) -> Study:
    if guesses := list(_unconfirmed(keys)):
        places = [f"line {_locate(root, place)[0]}" if root else f"`{_dotted(place)}`" for place in guesses]
        raise InputError(
            f"{path or 'The study'} has {counted(len(guesses), 'guess', 'guesses')} to confirm: {', '.join(places)}. If"
            f" a line is right, delete {CONFIRM.strip()} and the space after it. If not, correct or delete the line."
        )
    try:
        return parse_study(keys, path and path.resolve().parent)
    except ValidationError as error:
        details = sorted(error.errors(), key=lambda detail: detail["type"] != "extra_forbidden")
        lines = dict.fromkeys(_explain(detail, root, path) for detail in details[:_MOST_ERRORS])
        raise InputError("\n".join(lines)) from None


def _unconfirmed(value: Any, place: Place = ()) -> Iterator[Place]:
    items = value.items() if isinstance(value, Mapping) else enumerate(value) if isinstance(value, list) else ()
    for key, inner in items:
        if isinstance(key, str) and key.startswith(CONFIRM):
            yield (*place, key)
        yield from _unconfirmed(inner, (*place, key))


def _parse(path: Path) -> yaml.MappingNode:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"{path} is too large to be a study file. `hoofbeat init` drafts one from data files.")
        root = yaml.compose(path.read_bytes(), yaml.BaseLoader)
    except OSError as error:
        raise InputError(f"Cannot read the study file {path}: {error.strerror}. `hoofbeat init` drafts one.") from None
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark if error.context and "flow" in error.context else error.problem_mark
        raise InputError(
            f"{path}, line {mark.line + 1 if mark else 1}: this is not valid YAML ({error.problem}). Start each "
            "key exactly under its neighbours, use plain spaces, not tabs or no-break ones, close every bracket, and "
            "quote a value that holds : , # % * > [ ]"
        ) from None
    except (yaml.YAMLError, RecursionError):
        raise InputError(f"{path} is not YAML text. Save it as UTF-8.") from None
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{path} is no study file: it needs keys such as `name:`. `hoofbeat init` drafts one.")
    return root


def _plain(node: yaml.Node, path: Path, budget: Iterator[int], keeps_null: bool = False) -> Any:
    """Every scalar stays text until the schema types it: YAML would read `no` as false and the code 0117 as 79.

    A key with no value is left out, but among a learner's settings `null` is a value of its own.
    """
    if next(budget, None) is None:
        raise InputError(f"{path} unfolds to more than {_MOST_VALUES:,} values.")
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, path, budget, keeps_null) for item in node.value]
    if not isinstance(node, yaml.MappingNode):
        return node.value
    merged: dict[str, Any] = {}
    own: dict[str, Any] = {}
    for key, value in node.value:
        where = f"{path}, line {key.start_mark.line + 1}"
        if not isinstance(key, yaml.ScalarNode):
            raise InputError(f"{where}: a key must be a single name. Put it in quotes.")
        if key.value in own:
            raise InputError(f"{where}: `{key.value}` is given twice. Join the two into one.")
        if key.value == "<<" and isinstance(value, yaml.MappingNode):
            merged |= _plain(value, path, budget)
        elif not _is_unset(value) or (keeps_null and value.value):
            own[key.value] = _plain(value, path, budget, keeps_null or key.value in ("settings", "spaces"))
    return merged | own


def _is_unset(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style and node.value in ("", "~", "null")


def _explain(detail: ErrorDetails, root: yaml.Node | None, path: Path | None) -> str:
    place = detail["loc"]
    line, found = _locate(root, place) if root else (None, place)
    where = f"{path}, line {line}" if line and found else str(path or "The study")
    if detail["type"] == "extra_forbidden":
        known = _keys_at(place[:-1])
        hint = suggest(str(place[-1]), known) or (f" The keys here are {', '.join(known)}." if known else "")
        return f"{where}: `{_dotted(place)}` is no known key.{hint}"
    if detail["type"] == "missing":
        return f"{where}: `{_dotted(place)}` is missing."
    cause = _PLAIN_WORDS.get(detail["type"]) or detail["msg"].removeprefix("Value error, ").removeprefix("Input ")
    joint = " " if cause.startswith(("should", "may")) else ": "
    return f"{where}: {f'`{_dotted(found)}`{joint}' if found else ''}{cause}{'' if cause[-1] in '.?' else '.'}"


def _locate(node: yaml.Node, place: Place) -> tuple[int, Place]:
    """The line of the deepest part of `place` that the file has, and that part."""
    line = 1
    for depth, step in enumerate(place):
        if isinstance(node, yaml.SequenceNode):
            children = {index: (item, item) for index, item in enumerate(node.value)}
        elif step == 0:  # one bare value that stands for a list
            continue
        else:
            children = {key.value: (key, item) for key, item in node.value} if isinstance(node.value, list) else {}
        if step not in children:
            return line, place[:depth]
        start, node = children[step]
        line = start.start_mark.line + 1
    return line, place


def _dotted(place: Place) -> str:
    return ".".join(step for step in place if isinstance(step, str))


def _keys_at(place: Place) -> list[str]:
    keys = KEYS
    for step in place:
        if step in keys:
            section = _section_in(keys[str(step)].annotation)
            keys = section.model_fields if section else {}
    return list(keys)


def _section_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_section_in, get_args(annotation))), None)
