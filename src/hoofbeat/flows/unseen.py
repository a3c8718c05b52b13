"""The rows of a study on which a finished model can be judged or recalibrated."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from hoofbeat.cohort import Cohort, Note, whole_clusters
from hoofbeat.data.follow_up import without_lost
from hoofbeat.data.problems import listed
from hoofbeat.data.source import ModelCohort, source_of
from hoofbeat.errors import InputError, TooFewNewPatients, suggest
from hoofbeat.model.finished import Model
from hoofbeat.model.misreading import refuse_misread_inputs, refuse_misread_records
from hoofbeat.model.scoring import said_to_differ
from hoofbeat.registry.holdout import set_gate_aside
from hoofbeat.registry.trained_on import seen_by
from hoofbeat.study.schema import Study
from hoofbeat.workspace import expectations_file

_KNOWN_BY_ID = " They are known by their IDs: if each site numbers its own patients, add `patient_ids: per_site`."
_KNOWN_BY_PLACE = (
    " The study has no `patient`, so a row is known by its site and its place there: give new patients a `site` of"
    " their own."
)


def unseen_rows(study: Study, model: Model, site: str | None = None) -> Cohort:
    """External rows with the model's own features, less the gate's patients and those that it is known to have seen."""
    study, read = read_for(study, model)
    cohort = set_gate_aside(read.cohort, study)
    sites = cohort.rows["site"].unique().tolist()
    if site and site not in sites:
        raise InputError(f"There is no site {site!r}.{suggest(site, sites)} The sites are {listed(sites)}.")
    seen = seen_by(model, study, replace(cohort, features=read.own_features), True, cohort.features)
    trained = "trained or recalibrated" if model.contract.recalibration else "trained"
    unseen = np.ones(len(cohort), dtype=bool) if seen is None else ~whole_clusters(cohort.clusters(), seen)
    wanted = (cohort.rows["role"] != "gate") & cohort.rows["site"].isin([site] if site else sites)
    source = source_of(study)
    how_known = _KNOWN_BY_ID * source.values_identify_rows if source.has_ids else _KNOWN_BY_PLACE
    if not len(judged := cohort.take((wanted & unseen).to_numpy())):
        raise TooFewNewPatients(
            f"The model was {trained} on all of these patients. Add an extract of new ones to the study.{how_known}"
        )
    differ = said_to_differ(model, study)
    for name, at in judged.rows.groupby("site").indices.items():
        if model.takes_tables:
            refuse_misread_inputs(model, judged.features.take(at), read.stated_units, differ, f"Site {name}")
        else:
            refuse_misread_records(model, judged.features.take(at), differ, f"Site {name}")

    left = set(judged.rows["site"])
    notes = [note for note in cohort.notes if note.site in left or note.site not in sites]
    notes += _other_question(study, model)
    flow = cohort.flow
    if seen is None:
        text = "The model's own training patients cannot be recognised here. Make sure that none is in these rows."
        notes.append(Note(text, "warning"))
    elif seen.any():  # with no count, which could give away those that the report's flow of rows masks
        notes.append(Note(f"Patients that the model was {trained} on are left out.{how_known}"))
        flow = cohort.flow_to("Not used to train the model", judged.rows)
    judged = without_lost(replace(judged, flow=flow, notes=tuple(notes)), study, are_new=True)
    rows = judged.rows.assign(role=judged.rows["role"].astype(str).replace("development", "external"))
    return replace(judged, variables=model.contract.inputs, rows=rows)


def _other_question(study: Study, model: Model) -> Iterator[Note]:
    """Another hospital writes the same outcome in its own way, so only a reader can tell whether it is the same."""
    source = source_of(study)
    recorded, defined = model.contract.outcome, source.outcome()
    if recorded and recorded.key != defined.key and recorded.text != defined.text:
        yield Note(f"The model predicts “{recorded.text}”, and is judged here on “{defined.text}”.")
    yield from (Note(text, "warning") for text in source.differences_from(model.contract.rules, recorded))


def read_for(study: Study, model: Model) -> tuple[Study, ModelCohort]:
    """`external` is kept where a training could use it, so that weights are estimated as they would be there."""
    try:
        return study, source_of(study).cohort_for(model.contract.rules, expectations_file(study.name))
    except InputError:
        if not study.external:
            raise
    return read_for(replace(study, external=()), model)  # it may name every site, or one that only the developers have
