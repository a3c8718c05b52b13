"""Sources that change from ICD-9-CM to ICD-10."""

import numpy as np
import pandas as pd
import pytest

from hoofbeat.data.records.codes import icd
from hoofbeat.data.records.cohort import build_cohort
from hoofbeat.errors import InputError
from hoofbeat.study.loading import load_study
from tests.data.records.studies import cases_of, codes_of, cohort_of, source, table_of

BY_COLUMN = {"column": "version", 9: "icd9cm", 10: "icd10"}
AMYLOIDOSIS = """id,day,code,version
    1,2019-03-01,E854,10
    2,2019-03-01,E8581,10
    3,2019-03-01,E8581,9
    4,2019-03-01,E8502,9
    5,2018-03-01,4019,9
    6,2018-03-01,I10,10"""
"""Two people have amyloidosis. E858.1 and E850.2 are poisonings."""
SAME_DISEASE = [  # from the tabular lists of the two revisions
    ("401.9", "I10"),
    ("250.00", "E11.9"),
    ("250.40", "E11.22"),
    ("428.0", "I50.9"),
    ("427.31", "I48.0"),
    ("715.16", "M17.11"),
    ("272.0", "E78.00"),
    ("493.90", "J45.909"),
    ("V58.61", "Z79.01"),
    ("340", "G35"),
    ("518.81", "J96.00"),
    ("172.9", "C43.9"),
    ("852.20", "S06.5"),
]


def amyloidosis(records=AMYLOIDOSIS, system=BY_COLUMN, listed="E85*", **keys):
    return cohort_of(records, keys={"system": system}, cases={"of": {"dx": listed}}, **keys)[0]


def test_each_row_has_its_own_system():
    cohort = amyloidosis()
    assert (cases_of(cohort), codes_of(cohort)) == (["1", "2"], {"5": {"dx:I10"}, "6": {"dx:I10"}})
    assert cases_of(amyloidosis(listed="icd9cm:E85*")) == ["3", "4"]
    assert cases_of(amyloidosis(listed="E858.1")) == ["3"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"system": "icd10"}, "has ICD-9-CM codes, though.*column: icd_version"),
        ({"system": "icd9cm"}, "has ICD-10 codes, though"),
        ({"system": None}, "both ICD-9-CM and ICD-10"),
        ({"system": "icd"}, "beginning with E or V"),
        ({"listed": "E8581"}, '"icd9cm:E8581" or "icd10:E8581"'),
        ({"records": AMYLOIDOSIS + "\n 5,2019-03-01,E854,", "max_bad_records": 1}, "Row 8 of dx.csv: its code system"),
        ({"records": AMYLOIDOSIS + "\n 5,2019-03-01,27739,9", "listed": "E85.1"}, "may or may not.*icd9cm:277.39"),
    ],
)
def test_codes_whose_revision_or_meaning_is_open_stop_the_run(change, message):
    with pytest.raises(InputError, match=message):
        amyloidosis(**change)


def test_a_list_in_one_revision_finds_the_disease_in_the_other():
    records = AMYLOIDOSIS + "\n 5,2019-03-01,27730,9 \n 6,2017-03-01,27739,9"
    cohort = amyloidosis(records)
    assert (cases_of(cohort), len(cohort)) == (["1", "2", "5"], 5)
    cohort = amyloidosis(records, listed=["E85*", "277.30"])
    assert (cases_of(cohort), codes_of(cohort)["6"]) == (["1", "2", "5"], {"dx:I10"})


def twins():
    """People 2n and 2n + 1 have one disease, before and after the change."""
    rows = [(0, "2019-03-01", "E22.0", 10)]
    for number, (old, new) in enumerate(SAME_DISEASE, 1):
        rows += [(2 * number, "2015-03-01", old, 9), (2 * number + 1, "2016-03-01", new, 10)]
    people = pd.DataFrame({"id": range(2 * len(SAME_DISEASE) + 2), "born": 1960, "sex": "F"})
    return pd.DataFrame(rows, columns=["id", "day", "code", "version"]), people


@pytest.mark.parametrize("layout", ["column", "date", "spelling", "two sources"])
def test_a_disease_has_the_same_features_in_both_revisions(layout):
    records, people = twins()
    if layout == "two sources":
        events = {
            name: source("dx.csv", system=system, where={"version": version}, features="presence")
            for name, system, version in [("old", "icd9cm", 9), ("dx", "icd10", 10)]
        }
        cohort, rules = cohort_of(records, people, events=events)
    else:
        system = {"column": BY_COLUMN, "date": {"icd10_from": "2015-10-01"}, "spelling": "icd"}[layout]
        cohort, rules = cohort_of(records, people, keys={"system": system})
    found = codes_of(cohort)
    for number, (_, new) in enumerate(SAME_DISEASE, 1):
        assert found[str(2 * number)] == found[str(2 * number + 1)] == {f"dx:{new[:3]}"}
    assert codes_of(build_cohort(load_study("study.yaml"), rules=rules)[0]) == found


def test_a_model_of_one_revision_reads_the_other_and_an_external_site_changes_nothing():
    records, people = twins()
    people["site"] = np.where((people["id"] % 2 == 0) & (people["id"] > 0), "old", "new")
    study = {"keys": {"system": BY_COLUMN}, "people_keys": {"site": "site"}, "external": ["old"]}
    cohort, rules = cohort_of(records, people, **study)
    assert codes_of(cohort)["4"] == codes_of(cohort)["5"] == {"dx:E11", "dx:E11.9"}
    assert rules == cohort_of(records[records["version"] == 10], people, **study)[1]


def test_a_code_and_its_translation_share_their_name():
    for revision in icd.REVISIONS:
        for code in np.random.default_rng(0).choice(icd._mapping(revision)[0], 200):
            written = icd.standard(str(code), revision)
            if target := icd.translated(written, revision):
                assert icd.shared_code(written, revision) == icd.shared_code(target, icd.OTHER[revision])


def test_the_change_does_not_pass_for_a_signal_where_the_outcome_grows_commoner_with_time():
    random, size = np.random.default_rng(0), 600
    late = np.arange(size) % 2 == 1
    year = np.where(late, 2020, 2013)
    rows = [(one, f"{year[one] + 1}-03-01", "E22.0") for one in np.flatnonzero(random.random(size) < 0.1 + 0.5 * late)]
    for pair in [*SAME_DISEASE, (None, "U07.1"), ("799.9", None)]:
        has = np.flatnonzero(random.random(size) < 0.3)
        rows += [(one, f"{year[one]}-03-01", code) for one in has if (code := pair[int(late[one])])]
    people = pd.DataFrame({"id": range(size), "born": 1960, "sex": "F", "start": [f"{one}-01-01" for one in year]})
    records = pd.DataFrame(rows, columns=["id", "day", "code"])
    keys = {"system": "icd", "levels": ["category", "code"], "codes": "*"}
    cohort, _ = cohort_of(records, people, keys=keys, people_keys={"start": "start"}, index={"landmark": "1y"})
    table = table_of(cohort).filter(like="dx:")
    assert {f"dx:{new[:3]}" for _, new in SAME_DISEASE} <= set(table)
    assert table.corrwith(pd.Series(cohort.outcome, table.index)).abs().max() < 3.5 / np.sqrt(size)
