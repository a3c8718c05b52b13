"""Lab results in long tables: words, codes, units and losses."""

import numpy as np
import pandas as pd
import pytest

from hoofbeat.data.records.cohort import build_cohort
from hoofbeat.errors import InputError
from tests.data.records.studies import PEOPLE, source, table_of, write_study

SIZE = 60


def study_of(*tests, features=("last",), **keys):
    """Each test is its code, its results and its units, each repeated over the people. The second half is site b."""
    ids = [f"p{number:02}" for number in range(SIZE)]
    people = pd.DataFrame({"id": ids, "born": "1970-01-01", "sex": "F", "site": np.repeat(["a", "b"], SIZE // 2)})
    labs = pd.concat(
        people[["id"]].assign(day="2017-06-01", **{key: np.resize(cells, SIZE) for key, cells in columns.items()})
        for columns in (dict(zip(("code", "value", "unit"), test, strict=True)) for test in tests)
    )
    return write_study(
        {"people.csv": people, "labs.csv": labs, "dx.csv": people[["id"]][::7].assign(day="2018-06-01", code="X")},
        people=PEOPLE | {"site": "site"},
        events={
            "dx": source("dx.csv", features=[]),
            "labs": source("labs.csv", value="value", unit="unit", features=list(features)),
        },
        **{"cases": {"of": {"dx": ["X"]}}, "index": "2018-01-01", "horizon": "1y", "external": ["b"]} | keys,
    )


def labs_of(*tests, **keys):
    return table_of(build_cohort(study_of(*tests, **keys))[0]).filter(like="labs:").sort_index()


def by_site(here, there):
    return np.concatenate([np.resize(np.array(cells, dtype=object), SIZE // 2) for cells in (here, there)])


@pytest.mark.parametrize(
    ("here", "there"),
    [
        (["POS", "NEG"], ["POS", "NEG"]),
        (["Detected", "Not detected"], ["Reactive", "Non-reactive"]),
        (["[10828004] Positiv", "[260385009]"], ["1", "0"]),
        (["+", "-"], ["true", "false"]),
    ],
)
def test_positive_is_1_and_negative_0(here, there):
    assert labs_of(("SSA", by_site(here, there), "")).to_dict("list") == {"labs:SSA:last": [1, 0] * 30}


def test_a_word_among_titres_keeps_its_meaning():
    labs = labs_of(("ANA", ["NEG", "1:80", "[x] >1:640", "POS"], "")).iloc[:4]
    assert labs["labs:ANA:last"].fillna(-1).tolist() == [0, 80, 640, -1]
    assert labs["labs:ANA=positive:last"].tolist() == [0, 0, 0, 1]


def test_common_answers_are_features_and_a_rare_one_is_kept_out_of_the_model():
    answers = ["[1] Never smoker", "[2] Former smoker"] * 14 + ["quit when Ann was born", ""]
    cohort, rules = build_cohort(study_of(("smoking", answers, "")))
    labs = table_of(cohort).filter(like="labs:").sort_index().fillna(-1)
    assert labs.iloc[[0, 1, 28, 29]].to_dict("list") == {
        "labs:smoking=former smoker:last": [0, 1, 0, -1],
        "labs:smoking=never smoker:last": [1, 0, 0, -1],
    }
    assert "born" not in rules.model_dump_json()
    saved = type(rules).model_validate_json(rules.model_dump_json())
    again, _ = build_cohort(study_of(("smoking", answers, "")), rules=saved)
    pd.testing.assert_frame_equal(table_of(again), table_of(cohort))


def test_a_blood_pressure_is_two_numbers():
    labs = labs_of(("BP", ["120/80", "135/90"], "mmHg")).iloc[:2]
    assert labs.to_dict("list") == {"labs:BP=systolic:last": [120, 135], "labs:BP=diastolic:last": [80, 90]}


@pytest.mark.parametrize(
    ("here", "there", "expected"),
    [
        (("2160-0", 1, "mg/dL"), ("14682-9", 88.4, "umol/L"), 1),
        (("2345-7", 90, "mg/dL"), ("14749-6", 5, "mmol/L"), 90.08),
        (("4548-4", 6.5, "%"), ("59261-8", 48, "mmol/mol"), 6.54),
        (("48065-7", 500, "ng/mL"), ("48066-5", 250, "ng/mL"), 500),
        (("2951-2", 140, "mmol/L"), ("2951-2", 141, "10*-3.eq/L"), 141),
        (("3016-3", 2, "10*-3.[iU]/L"), ("3016-3", 2.5, "10*-6.[iU]/mL"), 2.5),
        (("29463-7", 70, "kg"), ("29463-7", 150, "[lb_us]"), 68.04),
        (("6301-6", 1.1, "1"), ("6301-6", 1.2, "{INR}"), 1.2),
    ],
)
def test_one_test_under_two_codes_and_units(here, there, expected):
    labs = labs_of([by_site([one], [other]) for one, other in zip(here, there, strict=True)])
    assert labs.columns.tolist() == [f"labs:{here[0]}:last"]
    assert labs.iloc[[0, -1], 0].tolist() == pytest.approx([here[1], expected], abs=0.005)


@pytest.mark.parametrize(
    "test",
    [
        ("creatinine", [1.0, 1.2], by_site(["mg/dL"], ["U/L"])),
        ("marker", by_site([3.5, 4], ["see report", "see report", 4]), ""),
        ("colour", by_site(["yellow", "amber"], ["gelb", "bernstein"]), ""),
    ],
)
def test_losing_most_of_a_common_test_at_a_site_stops(test):
    with pytest.raises(InputError, match=rf"Site b, column '{test[0]}': \d+% of its results"):
        labs_of(test)
    assert labs_of(test, ignore=[f"labs:{test[0]}:*"]).filter(like=f"{test[0]}:").columns.empty


def test_a_test_that_the_study_names_may_lose_less():
    test = ("creatinine", [1.0, 1.2, -1], "mg/dL")
    assert labs_of(test).notna().sum().tolist() == [40]
    with pytest.raises(InputError, match=r"'Crea': 33% of its results .* impossible.*rows 4, 7"):
        labs_of(test, variables={"Crea": {"unit": "umol/L"}})


def test_two_units_in_one_test_stop():
    values = np.random.default_rng(0).lognormal(0, 0.2, SIZE) * np.resize([1, 1, 88.4], SIZE)
    with pytest.raises(InputError, match="two groups"):
        labs_of(("creatinine", values, ""))


def test_every_result_is_used_or_has_a_reason():
    creatinine = ("creatinine", [1.0] * 6 + ["", "haemolysed", -3, "not done"], "mg/dL")
    cohort, _ = build_cohort(study_of(creatinine, (by_site(["sodium"], ["zinc"]), [140], "mmol/L")))
    last = [account for account in cohort.accounts if "labs" in account.source][-1]
    assert (last.read, last.used) == (120, 36 + 30)
    assert sorted(last.left_out.values()) == [6, 6, 6, 6, 30]


def test_a_saved_model_still_reads_a_test_whose_words_it_leaves_missing():
    _, rules = build_cohort(study_of(("smear", [2, 3, 4], "")))
    cohort, _ = build_cohort(study_of(("smear", [2, "normal", "normal"], "")), rules=rules)
    assert table_of(cohort)["labs:smear:last"].notna().sum() == 20


def test_a_test_is_present_under_any_of_its_codes():
    test = (by_site(["2160-0", "2160-0", "38483-4"], ["14682-9"]), by_site([1], [88.4]), by_site(["mg/dL"], ["umol/L"]))
    study = study_of(test, ("marker", [3, 4], ""), features=["presence", "count", "last"])
    cohort, rules = build_cohort(study)
    counted = ["labs:2160-0", "labs:2160-0:count", "labs:marker", "labs:marker:count"]
    assert table_of(cohort).filter(regex="^labs(?!.*last)").sum().to_dict() == dict.fromkeys(counted, SIZE)

    saved = rules.restricted_to(["labs:2160-0"])
    assert table_of(build_cohort(study, rules=saved)[0])["labs:2160-0"].sum() == SIZE
    older = saved.model_copy(update={"features": (saved.features[0].model_copy(update={"key": "2160-0"}),)})
    assert table_of(build_cohort(study, rules=older)[0])["labs:2160-0"].sum() == 20


def test_an_oxygen_fraction_labelled_as_a_percentage():
    assert labs_of(("FiO2", [40, 0.5, 1, 100], "%")).iloc[:4, 0].tolist() == [40, 50, 100, 100]


def test_ignoring_a_test_with_no_usable_result_settles_it():
    cohort, _ = build_cohort(study_of(("creatinine", [-1, -2], "mg/dL"), ignore=["labs:creatinine:*"]))
    assert not [note for note in cohort.notes if "creatinine" in f"{note.variable} {note.text}"]
