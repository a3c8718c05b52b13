"""Joins the rows that REDCap exports for one record: a base row, and one for each repeat of an instrument or event."""

from collections.abc import Iterable

import pandas as pd

from hoofbeat.data.names import name_key
from hoofbeat.errors import InputError
from hoofbeat.study.extracts import Extract

_EVENT, _INSTRUMENT, _INSTANCE = "eventname", "repeatinstrument", "repeatinstance"


def layout_columns(names: Iterable[str]) -> dict[str, str]:
    """REDCap's own columns among these, under their raw names or their labels."""
    keys = {name_key(name).removeprefix("redcap"): name for name in names}
    return {key: keys[key] for key in (_EVENT, _INSTRUMENT, _INSTANCE) if key in keys}


def one_row_a_record(table: pd.DataFrame, extract: Extract) -> pd.DataFrame:
    """Takes the extract's `instance` of each instrument. A field that several events have comes from only one."""
    own = layout_columns(table.columns)
    if not own:
        raise InputError(f"{extract.path.name} has no `redcap_repeat_instance` or events. Remove its `instance`.")
    record = table.iloc[:, 0].rename("record")  # REDCap always puts it first
    if record.isna().any():
        raise InputError(f"{extract.path.name}, row {record.isna().idxmax()}: the record's ID is blank. Fill it in.")
    event, instrument, instance = (
        table[own[key]].fillna("").astype("str") if key in own else pd.Series("", table.index)
        for key in (_EVENT, _INSTRUMENT, _INSTANCE)
    )
    numbers = pd.to_numeric(instance, errors="coerce")
    end = "max" if extract.instance == "last" else "min"
    wanted = extract.instance
    is_taken = numbers.isna() | (
        numbers == (wanted if isinstance(wanted, int) else numbers.groupby([record, event, instrument]).transform(end))
    )
    # Filling a gap at baseline from a later visit would let the future in, so all records use the same event.
    turn = record.groupby(record).cumcount().groupby(event).transform("mean")
    fields = table.drop(columns=[table.columns[0], *own.values()])
    is_used = pd.DataFrame(
        {name: is_taken & cells.notna() & (turn == turn[cells.notna()].agg(end)) for name, cells in fields.items()}
    )
    is_first = ~record.duplicated()
    joined = fields.where(is_used).groupby(record, sort=False).first().set_axis(table.index[is_first])
    joined.insert(0, table.columns[0], record[is_first])
    added = int((is_used.any(axis=1) & ~is_first).sum())
    account = table.attrs["account"].without(added, "joined to its record's first row, with its values")
    account = account.without(int((~is_first).sum()) - added, "another instance or event than `instance` takes")
    joined.attrs = table.attrs | {"account": account}
    return joined
