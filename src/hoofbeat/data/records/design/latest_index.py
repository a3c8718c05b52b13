"""`index: latest`: an index date that rolls forward as the records grow."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hoofbeat.cohort import Note
from hoofbeat.data.records.loading.records import Records
from hoofbeat.data.records.sql.database import DAY
from hoofbeat.errors import InputError
from hoofbeat.study.records import Index


def with_latest_index(records: Records) -> Records:
    """As if the study named the latest first of a month whose whole horizon is in the records."""
    study = records.study
    assert study.data.horizon is not None
    horizon, is_own = study.data.horizon.total_seconds(), ~records.people.site.categories.isin(study.external)
    ends = records.ends.last_day[is_own]
    if np.isnan(ends).all():
        raise InputError("`index: latest` needs records in the sources that define a case. Check those sources.")
    # Wait for a site whose records lag, but not for one that stopped sending them over a horizon ago.
    end = ends[ends > np.nanmax(ends) - horizon].min() + DAY
    index = Index(date=pd.Timestamp(end - horizon, unit="s").date().replace(day=1))
    return replace(
        records,
        study=replace(study, data=study.data.model_copy(update={"index": index})),
        rules=records.rules.model_copy(update={"index": index}),
        notes=[*records.notes, Note(f"The index date is {index.date}, the latest whose horizon is in the records.")],
    )
