"""Applies what an extract's entry says about one of its columns: its unit, and what its values are called."""

from collections.abc import Collection

import pandas as pd

from hoofbeat.data.cells import Texts, all_texts
from hoofbeat.data.harmonising.columns import Column, Columns, entry_for, split_unit
from hoofbeat.data.harmonising.outcomes import classify, named_labels
from hoofbeat.data.harmonising.rules import VariableRule
from hoofbeat.data.labs.unit_spelling import basis, without_basis
from hoofbeat.data.labs.units import Conversion, conversion
from hoofbeat.data.names import category_label, name_key
from hoofbeat.errors import InputError
from hoofbeat.study.extracts import Extract, Outcome


def key_for(entries: dict, column: Column, rule: VariableRule | None = None) -> str | None:
    """An entry may call a column by the file's name for it, or by the study's."""
    names = (column.name, column.header, column.stem, *([rule.name] if rule else []))
    return entry_for(entries, names, rule.aliases if rule else ())


def recoded(
    column: Column, extract: Extract | None, rule: VariableRule | None = None, named: Collection[str] = ()
) -> pd.Series:
    """A labelled value goes by its number in a variable of numbers, and where the study `named` it by that."""
    key = key_for(extract.recode, column, rule) if extract else None
    new = {category_label(old): text for old, text in extract.recode[key].items()} if extract and key else {}
    for label, code in column.codes.items():
        if code in new or code in named or (rule and (rule.kind == "number" or code in rule.missing)):
            new.setdefault(category_label(label), new.get(code, code))
    if not new:
        return column.cells
    return all_texts(column.cells).relabel(lambda text: new.get(category_label(text), text)).to_series()


def outcome_cells(column: Column, extract: Extract | None, outcome: Outcome) -> Texts:
    named = named_labels(outcome)
    # Labelled 0 and 1 mean what they do unlabelled, unless a label says the opposite.
    if not named and not any(
        classify(category_label(label), outcome) == 1 - classify(code, outcome) or code not in ("0", "1")
        for label, code in column.codes.items()
    ):
        named = {"0", "1"}
    return all_texts(recoded(column, extract, named=named))


def unit_source(
    column: Column, columns: Columns, extract: Extract | None, rule: VariableRule
) -> tuple[str | None, Column | None]:
    """The unit of the whole column, and the column that holds each row's unit. Either may be absent."""
    key = key_for(extract.units, column, rule) if extract else None
    declared = extract.units[key] if extract and key else None
    stem, named = split_unit(column.name)
    own = column.unit or named
    if declared and (beside := columns.named_as_unit(declared)):
        return own, beside

    def differ(one: str | None, other: str | None) -> bool:
        return bool(one and other and one != other and conversion(one, other, rule.substance) != Conversion())

    if declared and own and not basis(own) and not differ(without_basis(declared), own):
        own = declared  # it only adds what is weighed
    # Only `units` and a new name that agree overrule the header. A new name alone may just be the model's for it.
    if differ(declared, own) and (not named or differ(declared, named)):
        raise InputError(
            f"{columns.source} says that {column.header!r} is in {own}, but its extract says `units: {{{key}: "
            f"{declared}}}`. Remove that, or if the header is wrong, keep it and add "
            f'`rename: {{"{column.header}": "{stem} ({declared})"}}`.'
        )
    if not declared and differ(named, column.unit) and name_key(stem) == name_key(split_unit(column.header)[0]):
        raise InputError(
            f"{columns.source} says that {column.header!r} is in {column.unit}, but its extract renames it "
            f"{column.name!r}. To have its values converted, remove that `rename`. If the header is wrong, keep it and "
            f'add `units: {{"{column.name}": {named}}}`.'
        )
    return declared or own, columns.units_beside(column)
