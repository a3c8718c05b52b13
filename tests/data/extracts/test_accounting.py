"""Rows read = rows used + rows left out for a named reason. All data is simulated."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from tests.data.extracts.studies import cohort_of, read_file, refusal, table

LINES = {
    "": "blank",
    ",,,": "blank",
    "id,y,age,crp": "a repeat of the header",
    "P{0},,50,1.5": "the outcome is blank or unknown",
    "P{0},1,12,1.5": "the study takes only rows with age at least 18",
    "P{0},0,,1.5": "age is missing, and `include` needs it",
    "P{0},maybe,50,1.5": "the outcome is neither `positive` nor `negative`",
    "P{0},1,4{1},{1}.5": None,
    "P{0},0,4{1},{1}.5": None,
}


@pytest.mark.parametrize("seed", range(12))
def test_every_line_of_a_file_is_used_or_has_its_reason(tmp_path, seed):
    rng = np.random.default_rng(seed)
    body = [*list(LINES)[-2:] * 4, *rng.choice(list(LINES), rng.integers(10, 90)), list(LINES)[-1]]
    titles, footers = rng.integers(0, 3, 2)
    lines = ["Export of the laboratory"] * titles + ["id,y,age,crp"]
    lines += [line.format(row, rng.integers(10)) for row, line in enumerate(body)]
    expected = Counter(LINES[line] for line in body)
    expected["a title or other line above the header"] = titles
    expected[f"totals or remarks below the table, from row {len(lines) + 1}"] = footers
    lines += ["Printed by the laboratory,,,"] * footers
    path = tmp_path / ("a.xlsx" if seed % 3 == 0 else "a.csv")
    if path.suffix == ".xlsx":
        pd.DataFrame([line.split(",") for line in lines]).to_excel(path, header=False, index=False)
    else:
        path.write_text("\n".join(lines) + "\n")
    cohort = read_file(path, "patient: id\ninclude: {age: {min: 18}}", outcome="{column: y, positive: 1, negative: 0}")
    (account,) = cohort.accounts
    assert (account.read, account.used, len(cohort)) == (len(lines) - 1, expected[None], expected.pop(None))
    assert account.left_out == +expected


@pytest.mark.parametrize("age", [300, 455, "ninety"])
def test_cases_whose_age_is_masked_are_not_dropped_in_silence(tmp_path, age):
    rows = table().astype({"age": object})
    rows.loc[rows.index[rows["y"] == 1][:2], "age"] = age
    message = refusal(tmp_path, "include: {age: {min: 18}}", a=rows)
    assert (
        f"would leave out 2 cases, as its value is impossible or unreadable: rows {rows['y'].idxmax() + 2}," in message
    )
    assert len(cohort_of(tmp_path, "include: {age: {min: 18}}", {"a": f"recode: {{age: {{{age}: 90}}}}"}, a=rows)) == 60
    assert cohort_of(tmp_path, a=rows).features.dense["age"].isna().sum() == 2


def test_a_site_that_lacks_what_include_needs(tmp_path):
    sites = {"a": table(crp=[1, 5]), "b": table(seed=1)}
    assert "30 cases, as the file has no such column" in refusal(tmp_path, "include: {crp: {min: 0}}", **sites)


@pytest.mark.parametrize(
    ("case", "slip", "negative"), [("amyloidosis", "amyloidosys", ""), ("1", "Yes", "negative: 0"), ("SjD", "Sj-D", "")]
)
def test_a_case_written_another_way_is_neither_dropped_nor_a_control(tmp_path, case, slip, negative):
    rows = table(y=[case, "0"] * 29 + [slip, "0"])
    message = refusal(tmp_path, outcome=f"{{column: y, positive: {case}, {negative}}}", a=rows)
    assert "written much like a case's" in message
    assert "row 60 of a.csv" in message


@pytest.mark.parametrize("other", ["no diabetes type 1", "diabetes type 2"])
def test_another_diagnosis_is_no_slip(tmp_path, other):
    rows = table(y=["diabetes type 1", "healthy"] * 29 + [other, "healthy"])
    assert cohort_of(tmp_path, outcome="{column: y, positive: diabetes type 1}", a=rows).outcome.sum() == 29


def test_a_code_for_missing_is_no_control(tmp_path):
    assert "9, like a code" in refusal(tmp_path, outcome="{column: y, positive: 1}", a=table(y=[0, 1, 0, 1, 9]))


def visits(blank_ids=True):
    rows = table(40, id=[f"P{row}" for row in range(40)]).loc[lambda rows: rows.index.repeat(3)].reset_index(drop=True)
    return rows.assign(crp=np.arange(120) % 17, id=rows["id"].mask(rows["id"].duplicated() & blank_ids))


def test_blank_ids_that_could_hide_visits_stop_the_run(tmp_path):
    few = pd.concat([visits()[:12], table(100, seed=1, id=[f"Q{row}" for row in range(100)])])
    among_repeats = visits(False).assign(id=lambda rows: rows["id"].mask(rows.index % 30 == 0))
    for rows in (visits(), visits().sample(frac=1, random_state=0), few, among_repeats):
        assert "further visits" in refusal(tmp_path, "patient: id", a=rows)
    harmless = table(id=[None, None, *(f"P{row}" for row in range(58))])
    assert cohort_of(tmp_path, "patient: id", a=harmless).rows["patient"].nunique() == 60


def test_a_few_copies_share_a_patient_or_leave_the_external_site(tmp_path):
    rng = np.random.default_rng(0)
    a, b = (table(seed=seed).assign(**{f"x{n}": rng.normal(size=60) for n in range(4)}) for seed in (0, 1))
    cohort = cohort_of(tmp_path, "external: b", a=pd.concat([a, a[:2]]), b=pd.concat([b, a[5:6]]))
    assert cohort.rows["patient"][60:62].tolist() == cohort.rows["patient"][:2].tolist()
    assert cohort.accounts[1].left_out == {"an external row that repeats a development row": 1}


def test_a_comparator_whom_the_model_has_seen_is_left_out(tmp_path):
    rows = table(62, y=[0, 1] * 30 + ["RA"] * 2, id=[*range(60), 0, 99])
    cohort = cohort_of(tmp_path, "patient: id", outcome="{column: y, positive: 1, comparators: RA}", a=rows)
    assert cohort.rows["patient"][cohort.positions("comparator")].tolist() == ["99"]
