"""Notices a file that is written in one site's units or codes, but came without --site."""

import pandas as pd

from hoofbeat.cohort import Features, Note
from hoofbeat.data.problems import listed
from hoofbeat.errors import InputError
from hoofbeat.model.finished import Model
from hoofbeat.study.extracts import Extract
from hoofbeat.study.schema import ExtractsStudy

_ROWS_TRIED = 1000
_CLEARLY_NEARER = 0.25
"""In drift's `distance`: the share of patients who would have to change bins."""


def check_site(model: Model, study: ExtractsStudy, raw: pd.DataFrame, extract: Extract) -> list[Note]:
    """Refuses the file if a site's way of reading it fits the model clearly better, and warns if one only differs."""
    others = [own for own in study.data.extracts if (own.units, own.recode) != (extract.units, extract.recode)]
    if extract.site or not others or any(own.path.resolve() == extract.path.resolve() for own in study.data.extracts):
        return []
    sample, notes = raw.head(_ROWS_TRIED), []
    ours = model.harmonise(sample, extract).features
    for own in others:
        try:
            theirs = model.harmonise(sample, own.model_copy(update={"path": extract.path}))
        except InputError:  # so it is not written as that site's files are
            continue
        if theirs.absent or not (differing := _differing(model, ours, theirs.features)):
            continue
        fix = f"If it is from there, pass --site {own.site_name}."
        if misread := _nearer(model, ours, theirs.features, differing):
            raise InputError(
                f"{extract.path.name} seems to give {listed(misread)} as the site {own.site_name} does. {fix} "
                "If not, pass the --site that it is written like, or put the unit in the header."
            )
        notes.append(Note(f"The site {own.site_name} writes {listed(differing)} in another way. {fix}", "warning"))
    return notes


def _differing(model: Model, ours: Features, theirs: Features) -> list[str]:
    names = (variable.name for variable in model.contract.inputs)
    return [name for name in names if not ours.dense[name].astype(object).equals(theirs.dense[name].astype(object))]


def _nearer(model: Model, ours: Features, theirs: Features, names: list[str]) -> list[str]:
    """Those that have drifted as we read them, and far less as the site would."""
    as_read, as_theirs = model.drift(ours), model.drift(theirs)
    gain = as_read.table.set_index("variable")["distance"] - as_theirs.table.set_index("variable")["distance"]
    return [name for name in names if name in as_read.drifted and gain[name] > _CLEARLY_NEARER]
