"""The claims recipe from files to a ranked population, on simulated claims whose true risks are known."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from hoofbeat.data.records import screening
from hoofbeat.data.records.cohort import build_cohort
from hoofbeat.errors import InputError
from hoofbeat.model.finished import Model
from hoofbeat.model.screening import screen
from hoofbeat.search.nested import run_search
from hoofbeat.search.splits import plan_splits
from tests.data.records.studies import simulated_claims, table_of, write_study
from tests.data.records.test_cohort import MATCHED, Slow, design, random_population


def test_screening_has_trainings_features_for_everyone_alive_and_not_yet_diagnosed(monkeypatch):
    monkeypatch.setattr(screening, "PEOPLE_PER_BATCH", 40)
    files, day = random_population(3), date(2012, 1, 1)
    study = write_study(files, **MATCHED)
    rules = build_cohort(study)[1]

    def population(as_of, notes=None):
        with screening.population(study, rules, as_of, [] if notes is None else notes) as screened:
            return screened.records.patients(screened.persons), list(screened.batches())

    patients, batches = population(day)
    table = pd.concat([batch.features.to_frame() for batch in batches]).set_axis(patients)

    so_far = Slow({name: rows[rows["day"] < day] if "day" in rows else rows for name, rows in files.items()})
    assert set(table.index) == {
        one for one in so_far.people if not so_far.diagnosed(one) and so_far.eligible(one, day, 0)
    }
    assert len(batches) > 1
    assert not np.isnan(np.concatenate([batch.offsets for batch in batches])).any()
    trained = table_of(build_cohort(write_study(**design(index=str(day), horizon="1y")), rules=rules)[0])
    pd.testing.assert_frame_equal(table.loc[trained.index], trained)

    notes = []
    population(date(2014, 3, 25), notes)
    assert any("drugs end over a month before" in note.text for note in notes)
    with pytest.raises(InputError, match=r"much of its window is empty.*--as-of 2014-02"):
        population(date(2016, 1, 1))
    with pytest.raises(InputError, match="No one is alive"):
        population(date(1900, 1, 1))


def test_a_day_long_after_everyone_left_is_refused_with_the_last_day_that_can_be_screened():
    files = random_population(3)
    files["people.csv"]["left"] = date(2014, 6, 1)
    study = write_study(files, **MATCHED | {"people": MATCHED["people"] | {"end": "left"}})
    last = max(rows["day"].max() for rows in files.values() if "day" in rows)
    refusal = pytest.raises(InputError, match=f"No one is.*--as-of {last + timedelta(days=1)}`")
    with refusal, screening.population(study, build_cohort(study)[1], date(2027, 1, 1), []):
        pass


def test_population_risks_are_calibrated_in_each_sex_and_age_band():
    """With the learner that knows nothing of sex and age, though two of the risk factors go with them."""
    keys = {"recipe": "claims", "learners": ["conditional_logistic"]}
    study, people = simulated_claims(50_000, rate=0.03, effect=3, women=9, **keys)
    cohort, rules = build_cohort(study)
    result = run_search(cohort, plan_splits(cohort, study.search), study.search, "quick", jobs=1)
    ranking = screen(Model.build(study, cohort, rules, result), study, date(2016, 1, 1)).ranking
    people["predicted"] = people["id"].map(ranking.set_index("patient")["risk"])

    bands = people.groupby(["sex", pd.cut(people["age"], [20, 45, 65, 80])])[["predicted", "risk", "case"]].sum()
    assert bands["case"].max() > 20 * bands["case"].min()
    assert (np.abs(bands["predicted"] - bands["case"]) < 0.1 * bands["case"] + 2 * np.sqrt(bands["case"])).all(), bands
    assert bands["predicted"].sum() == pytest.approx(bands["risk"].sum(), rel=0.1)
    assert roc_auc_score(people["case"], people["predicted"]) > roc_auc_score(people["case"], people["risk"]) - 0.02
    assert cohort.rows["population_weight"].sum() == pytest.approx(len(people), rel=0.02)


def test_prevalence_and_horizon_set_the_level_of_the_strata_and_small_counts_do_not_show():
    def offsets(**keys):
        study, _ = simulated_claims(4000, rate=0.03, effect=1, women=1e6, **keys)
        rules = build_cohort(study)[1]
        return np.array([stratum.offset for stratum in rules.strata]), rules

    whole, rules = offsets()
    assert rules.risk_period.days == pytest.approx(730, rel=0.1)
    (men,) = [stratum for stratum in rules.strata if stratum.sex == "male"]
    assert (men.from_age, men.offset) == (None, pytest.approx(np.log(2 / 2000 * 4), abs=0.1))  # as if two were cases
    assert offsets(horizon="6m", index="diagnosis")[0] - whole == pytest.approx(np.log(1 / 4), abs=0.1)
    assert offsets(prevalence=0.003)[0] - whole == pytest.approx(np.log(1 / 10), abs=0.2)
