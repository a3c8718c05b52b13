"""Sampling weights and times of follow-up that are missing, or in another unit at one site."""

from collections.abc import Iterator

import numpy as np

from hoofbeat.data.extracts.assembling import CohortPart
from hoofbeat.data.harmonising.findings import listed_rows
from hoofbeat.data.problems import Problem, variable_line, yaml_text
from hoofbeat.study.extracts import ExtractsDesign

_OTHER_UNIT = 10
"""A site's longest follow-up is this many times another's. Months and years differ by 12."""


def check(design: ExtractsDesign, parts: list[CohortPart]) -> Iterator[Problem]:
    """A gap in the time is most often that of a control, so leaving such rows out would raise every risk."""
    longest: dict[str, float] = {}
    for part in parts:
        rows = part.kept & ~part.file.is_comparator
        for name in design.number_columns:
            values = part.table.number_column(name)
            assert values is not None
            if (faulty := rows & ~(values >= 0)).any():
                where = listed_rows(part.table.row_numbers[faulty], part.file.extract.path)
                fix = f"Fill it in. If those rows do not belong, add `include: {{{yaml_text(name)}: {{min: 0}}}}`."
                yield Problem(f"it is blank, negative or no number in {where}.", fix, column=name)
            elif name == design.outcome.time:
                longest |= {
                    site: values[own].max() for site, own in part.by_site(np.flatnonzero(rows)) if len(own) > 20
                }
    time = design.outcome.time
    if time and longest and not design.entry(time).sites_differ:
        short, long = min(longest, key=longest.__getitem__), max(longest, key=longest.__getitem__)
        if longest[long] > _OTHER_UNIT * longest[short]:
            fix = (
                f"Write all times in the horizon's unit. If they are, add {variable_line(time, 'sites_differ: true')}."
            )
            yield Problem(f"follow-up is over {_OTHER_UNIT} times as long as at {short}.", fix, long, time)
