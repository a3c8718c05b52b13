"""Lines up several hospitals' files with each other, for a study that is yet to be trained."""

from collections.abc import Collection, Sequence

from hoofbeat.data.extracts.files import site_key
from hoofbeat.data.extracts.matching.described import Described
from hoofbeat.data.extracts.matching.entry import DraftedEntry, offered_columns
from hoofbeat.data.extracts.matching.pairing import likely_outcome, pair_up
from hoofbeat.data.harmonising.columns import Columns
from hoofbeat.data.variables import NamedVariable, aliases_of
from hoofbeat.errors import InputError, suggest
from hoofbeat.study.extracts import Extract, Outcome


def align_files(
    files: Sequence[tuple[Extract, Columns]], outcome: Outcome, external: Collection[str]
) -> list[DraftedEntry]:
    """An entry for each file. The first development file that has the outcome sets the names, units and codes."""
    apart = set(map(site_key, external))
    order = sorted(
        range(len(files)),
        key=lambda at: (not files[at][1].find(outcome.column), site_key(files[at][0].site_name) in apart),
    )
    first, columns = files[order[0]]
    if not (found := columns.find(outcome.column)):
        names = [column.name for _, own in files for column in own.all]
        where = f"{columns.source} has no column" if len(files) == 1 else "No file has a column"
        raise InputError(f"{where} {outcome.column!r}, which --outcome names.{suggest(outcome.column, names)}")
    entries = [DraftedEntry(extract) for extract, _ in files]
    if len(files) == 1:
        return entries
    known_outcome, known = Described.of_column(found), offered_columns(columns, [outcome.column, first.site_column])
    for at in order[1:]:
        (extract, columns), entry = files[at], entries[at]
        entry.there = first.path.name if len(files) == 2 else "an earlier file"
        offered = offered_columns(columns, [outcome.column, extract.site_column])
        aliases = aliases_of([NamedVariable(one.name) for one in known])
        for one in known:
            one.rule = one.rule.model_copy(update={"aliases": aliases[one.name]})
        pairs = pair_up(known, columns, offered)
        if column := columns.find(outcome.column):
            own: Described | None = Described.of_column(column)
        else:
            unnamed = [one for one in offered if not any(pair.column is one and pair.is_sure for pair in pairs)]
            own = likely_outcome([outcome.column, *(outcome.positive or ())], unnamed, columns)
            pairs = [pair for pair in pairs if pair.column is not own]
        entry.add_outcome(known_outcome, own, outcome)
        entry.add(pairs, columns, for_model=False)
        known += [one for one in offered if one is not own and not any(pair.column is one for pair in pairs)]
    return entries
