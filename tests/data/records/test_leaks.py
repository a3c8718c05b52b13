import re

import numpy as np
import pandas as pd
import pytest
import yaml

from hoofbeat.data.records.cohort import build_cohort
from hoofbeat.errors import InputError
from tests.data.records.studies import PEOPLE, source, write_study

IDS = np.arange(200)
CASES = IDS[:50]


def study_with(biopsied=(), tested=IDS, window=None, **keys):
    """Cases are diagnosed on 10 January, and any biopsy or test is done in the week before the index date."""
    coded = [(CASES, "2019-01-10", "253.0"), (IDS[::3], "2017-05-05", "401"), (biopsied, "2018-12-28", "biopsy")]
    files = {
        "people.csv": pd.DataFrame({"id": IDS, "born": 1950 + IDS % 30, "sex": np.where(IDS % 2, "F", "M")}),
        "dx.csv": pd.concat(
            pd.DataFrame({"id": list(who), "day": day, "code": code}) for who, day, code in coded if len(who)
        ),
        "labs.csv": pd.DataFrame({"id": tested, "day": "2018-12-28", "code": "igf", "result": 10 + tested % 7}),
    }
    events = {"dx": source("dx.csv", **window or {}), "labs": source("labs.csv", value="result")}
    design = {"cases": {"of": {"dx": "253.0"}}, "index": "2019-01-01", "horizon": "30d"}
    return write_study(files, people=PEOPLE, events=events, **design, **keys)


@pytest.mark.parametrize(("leak", "stem"), [({"biopsied": CASES}, "dx:biopsy"), ({"tested": CASES}, "labs:igf")])
def test_a_leak_gets_one_message_whose_lines_settle_it(leak, stem):
    with pytest.raises(InputError, match=r"cases from controls \(AUC 1.00\)") as raised:
        build_cohort(study_with(**leak))
    assert str(raised.value).count("AUC") == 1
    ignore, keep, ignore_all = map(yaml.safe_load, re.findall(r"`(\w+: .*?)`", str(raised.value)))
    for line in (ignore, ignore_all):
        assert not [name for name in build_cohort(study_with(**leak, **line))[0].features.names if stem in name]
    (note,) = [note for note in build_cohort(study_with(**leak, **keep))[0].notes if "AUC" in note.text]
    assert note.variable.startswith(stem)


def test_an_earlier_code_that_only_controls_have_gets_a_warning_and_no_stop():
    notes = build_cohort(study_with(IDS[50:140]))[0].notes
    assert [note.variable for note in notes if "almost only controls" in note.text] == ["dx:biopsy"]


def test_a_gap_leaves_the_work_up_out():
    assert "dx:biopsy" not in build_cohort(study_with(CASES, window={"gap": "30d"}))[0].features.names


def test_a_saved_models_features_are_built_whatever_they_show_today():
    _, rules = build_cohort(study_with(IDS[::2]))
    assert "dx:biopsy" in build_cohort(study_with(CASES), rules=rules)[0].features.names
