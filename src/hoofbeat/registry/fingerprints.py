"""Short digests that tell whether two runs had the same data, or the same settings."""

import json
from hashlib import sha256
from pathlib import Path

import pandas as pd
from pydantic import BaseModel

from hoofbeat.cohort import Cohort
from hoofbeat.study.schema import Study

_LENGTH = 12


def data_fingerprint(cohort: Cohort) -> str:
    """Of the harmonised values, so that saving a file again or moving it changes nothing."""
    digest = sha256(repr(cohort.variables).encode())
    for table in (cohort.features.dense, cohort.rows, cohort.extras):
        if table.size:
            digest.update(pd.util.hash_pandas_object(table, index=False).to_numpy().tobytes())
    if (codes := cohort.features.codes) is not None:
        for part in (codes.indptr, codes.indices, codes.data):
            digest.update(part.astype(float).tobytes())
    return digest.hexdigest()[:_LENGTH]


def settings_fingerprint(study: Study, effort: str) -> str:
    """Of the study file, less where its files lie, with the effort and the code."""
    from hoofbeat.search.procedure import pairs
    from hoofbeat.search.workers.fingerprint import code_fingerprint, modules_of

    parts = [part.model_dump() if isinstance(part, BaseModel) else part for part in vars(study).values()]
    settings = [parts, effort, sorted(code_fingerprint(modules_of((study.search, pairs(study.search)))).items())]
    text = json.dumps(settings, default=lambda value: "" if isinstance(value, Path) else str(value))
    return sha256(text.encode()).hexdigest()[:_LENGTH]
