"""Saves small models of simulated patients in today's format, with their risks, for every later release to open.

    python -m tests.model.make_saved_models

Run it when the format's number goes up, or with a new folder for a new method. It never writes a model again.
"""

from dataclasses import replace
from functools import partial
from inspect import signature
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from hoofbeat.data.source import source_of
from hoofbeat.methods.catalogue import IMPUTERS, LEARNERS, method_class
from hoofbeat.model.contract import FORMAT
from hoofbeat.model.finished import Model
from hoofbeat.search.nested import run_search
from tests.data.records.studies import simulated_claims
from tests.model.hospital import fit, simulate, workspace, write_study

SAVED = Path(__file__).parent / "saved"
WITH_TREES = [name for name, entry in LEARNERS.items() if "n_estimators" in signature(method_class(entry)).parameters]
SMALL = {"learners": {name: {"n_estimators": 8} for name in WITH_TREES}}
FOREST = {"name": "forest", "class": "sklearn.ensemble.RandomForestClassifier", "settings": {"n_estimators": 3}}


def fit_each(study, learners):
    """A model with one member for each learner, whatever a search would have made of them."""
    cohort, rules = source_of(study).cohort(Path("suite.json"))
    results = [
        run_search(cohort, [], study.search.model_copy(update={"learners": (name,)}), "quick", 1) for name in learners
    ]
    members = tuple(replace(result.model.members[0], weight=1 / len(learners)) for result in results)
    assert all(member.estimator is not None and member.slope for member in members)
    joined = replace(results[0], model=replace(results[0].model, members=members))
    return Model.build(study, cohort, rules, joined), cohort


def of_extracts(folder, rows, learners, own=(), **keys):
    derive = {"ratio": {"ratio": ["creatinine", "albumin"]}}
    keys |= {"learners": list(own)} if own else {}
    study = write_study(simulate(rows, seed=0), derive=derive, prevalence=0.1, spaces=SMALL if learners else {}, **keys)
    model, _ = fit_each(study, learners) if learners else fit(study)
    new = simulate(12, seed=1).astype(object)
    new.loc[0:2, "creatinine"] = ["1.4 mg/dL", "<20", None]
    new.loc[3:4, "ward"] = ["unseen", None]
    model.save(folder)
    new.assign(risk=model.predict(new)["risk"]).to_csv(folder / "risks.csv", index=False)


def of_records(folder):
    study, _ = simulated_claims(4000, rate=0.03, effect=4)
    model, cohort = fit_each(study, ["conditional_logistic"])
    features = cohort.features.take(np.arange(12))
    model.save(folder)
    rows = features.to_frame([variable.name for variable in model.contract.inputs])
    rows.assign(risk=model.risk(features)).to_csv(folder / "risks.csv", index=False)


def main():
    apart = ("conditional_logistic", "logistic_boost", "additive", "lightgbm_pairs")
    makers = {
        "learners": partial(of_extracts, rows=200, learners=[name for name in LEARNERS if name not in apart]),
        "logistic-boost": partial(of_extracts, rows=200, learners=["logistic_boost"]),
        "pairs": partial(of_extracts, rows=200, learners=["additive", "lightgbm_pairs"]),
        "records": of_records,
        "classifier": partial(of_extracts, rows=60, learners=["forest"], own=[FOREST]),
    }
    makers |= {recipe: partial(of_extracts, rows=500, learners=[], recipe=recipe) for recipe in ("points", "equation")}
    for imputer in IMPUTERS.keys() - {"median"}:
        makers[f"{imputer}-imputer"] = partial(
            of_extracts, rows=60, learners=["logistic"], impute=imputer, scale="z_score"
        )
    with TemporaryDirectory() as scratch, workspace(scratch):
        for name, make in makers.items():
            if not (folder := SAVED / f"format-{FORMAT}" / name).exists():
                make(folder)


if __name__ == "__main__":
    main()
