import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import roc_auc_score

from hoofbeat.cohort import Cohort, Features, describe_rows
from hoofbeat.data.leaks import find_leaks, separation
from hoofbeat.data.problems import Problem
from hoofbeat.data.pure_groups import may_hold_pure_groups, pure_groups
from tests.data.extracts.studies import cohort_of, refusal, table

RNG = np.random.default_rng(0)
SORTED = table(400).sort_values("y", ignore_index=True)
Y = SORTED["y"].to_numpy()
LEAKS = {
    "copy": Y,
    "days_treated": Y * RNG.uniform(1, 30, 400),
    "clinic": np.where(Y, RNG.choice(["rheumatology", "oncology"], 400), "general"),
    "group": np.where(Y, 2, RNG.choice([1, 3], 400)),
    "stage": np.where(Y, RNG.integers(1, 4, 400), np.nan),
    "counter": np.arange(400),
}


@pytest.mark.parametrize("name", LEAKS)
def test_a_leak_stops_until_it_is_ignored_or_kept(tmp_path, name):
    rows = SORTED.assign(**{name: LEAKS[name]})
    message = refusal(tmp_path, a=rows)
    assert f"Site a, column {name!r}" in message
    assert f"`ignore: [{name}]`" in message
    assert cohort_of(tmp_path, f"ignore: [{name}]", a=rows).features.names == ["age"]
    assert cohort_of(tmp_path, f"variables: {{{name}: {{keep: true}}}}", a=rows).features.names == ["age", name]


def test_strong_markers_and_informative_gaps_are_only_reported(tmp_path):
    rng = np.random.default_rng(1)
    marker = rng.normal(2.85 * Y)
    rows = SORTED.assign(
        marker=marker, ordered=np.where((Y == 0) & (np.arange(400) % 2 == 0), np.nan, rng.normal(size=400))
    )
    assert roc_auc_score(Y, marker) == pytest.approx(0.98, abs=0.007)
    assert {note.variable for note in cohort_of(tmp_path, a=rows).notes if "AUC" in note.text} == {"marker", "ordered"}


def test_a_leak_at_one_site_is_found_but_an_external_one_is_not_looked_at(tmp_path):
    sites = {"a": table(400, 1, flag=RNG.integers(0, 2, 400)), "b": SORTED.assign(flag=Y)}
    assert "Site b, column 'flag'" in refusal(tmp_path, **sites)
    assert len(cohort_of(tmp_path, "external: b", **sites)) == 800


def test_chance_does_not_stop_a_small_wide_study(tmp_path):
    noise = {f"x{index}": RNG.normal(size=10) for index in range(300)}
    assert len(cohort_of(tmp_path, a=table(10, **noise)).features.names) == 301


@given(st.lists(st.integers(0, 5), min_size=8, max_size=8))
def test_separation_is_the_auc(values):
    outcome = np.array([0, 1, 1, 0, 0, 0, 1, 0])
    auc = roc_auc_score(outcome, values)
    assert separation(np.array(values), outcome, 0) == pytest.approx(max(auc, 1 - auc))


def test_a_strong_marker_passes_though_it_is_perfect_at_one_small_site(tmp_path):
    rng = np.random.default_rng(0)
    y = np.arange(400) % 2
    large = table(400, y=y, marker=rng.normal(2.8 * y))
    small = table(40, seed=1, y=y[:40], marker=rng.normal(2.8 * y[:40], 0.3))
    assert "marker" in cohort_of(tmp_path, large=large, small=small).features.names


def test_matching_on_a_category_is_no_leak(tmp_path):
    rows = table(102, y=[1, 0], practice=[f"gp {row // 2}" for row in range(102)])
    assert not [note for note in cohort_of(tmp_path, a=rows).notes if "AUC" in note.text]


@pytest.mark.parametrize("seed", range(3))
def test_sparse_codes_are_judged_as_the_same_columns_would_be_where_they_mark_cases(seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation(400) < 120
    shares = rng.choice([0, 0.02, 0.3, 0.9, 0.95, 0.99, 1], (2, 150))
    counts = (rng.random((400, 150)) < shares[y.astype(int)]) * rng.integers(1, 4, (400, 150)).astype(float)
    names, rows = tuple(f"dx{code}" for code in range(150)), describe_rows(y, site=rng.choice(["a", "b"], 400))
    as_dense = Features(pd.DataFrame(counts, columns=names))
    as_codes = Features(pd.DataFrame(index=range(400)), sparse.csr_array(counts), names)
    of_codes, of_columns = (list(find_leaks(Cohort(features, (), rows), {})) for features in (as_codes, as_dense))
    sparsely, densely = ({one.column for one in found if isinstance(one, Problem)} for found in (of_codes, of_columns))
    warned = {one.variable for one in of_codes if not isinstance(one, Problem)}
    marks_cases = {name for name, rare, usual in zip(names, *shares, strict=True) if rare == 0 and usual >= 0.9}
    assert marks_cases <= sparsely <= densely
    for name in densely - sparsely:  # either only its absence is pure, or it marks controls and gets a warning
        of_controls, of_cases = shares[:, names.index(name)]
        assert max(of_controls, of_cases) >= 0.95 or (of_controls > of_cases and name in warned)


def stopped(variables, outcome, **rows):
    table = pd.DataFrame(variables).reset_index(drop=True)
    table = table.astype({name: "category" if table[name].dtype.kind == "O" else float for name in table})
    found = find_leaks(Cohort(Features(table), (), describe_rows(outcome, **rows)), {})
    return {one.column for one in found if isinstance(one, Problem)}


@pytest.mark.parametrize(("size", "prevalence"), [(800, 0.3), (800, 0.65), (3000, 0.1), (20_000, 0.01)])
def test_a_leak_that_marks_some_of_the_cases_stops_and_honest_markers_pass(size, prevalence):
    rng = np.random.default_rng(0)
    y = rng.random(size) < prevalence
    marked, noise = y & (rng.random(size) < 0.4), rng.uniform(0, 10, size)
    leaks = {
        "treated": marked,
        "ward": np.where(marked, "oncology", rng.choice(["general", "renal"], size)),
        "not_followed_up": np.where(marked, np.nan, noise),
        "stage": np.where(marked, noise, np.nan),
        "dose": np.where(marked, noise + 11, noise),
        "discharge_code": np.where(marked, 11, rng.choice([1, 2, 3, 18, 22], size)),
    }
    honest = {
        "strong": rng.normal(2.5 * y),
        "wider_in_cases": rng.normal(2 * y, 1 + 1.5 * y),
        "score": np.where(y, rng.integers(3, 11, size), rng.integers(1, 8, size)),
        "ordered_on_suspicion": np.where(rng.random(size) < 0.3 + 0.6 * y, noise, np.nan),
        "antibody": rng.random(size) < 0.05 + 0.65 * y,
    }
    assert stopped(leaks | honest, y) == set(leaks)


@pytest.mark.parametrize("seed", range(5))
def test_the_top_of_a_scale_of_words_passes_unless_it_is_a_step(seed):
    rng, words = np.random.default_rng(seed), np.array(["None", "Mild", "Moderate", "Severe"])
    y = rng.random(1000) < 0.4
    graded = words[rng.normal(1.8 * y, 0.7).round().clip(0, 3).astype(int)]
    assert y[graded == "Severe"].all()
    staged = np.where(y & (rng.random(1000) < 0.5), rng.choice(words[1:], 1000), "None")
    stepped = np.where(y & (rng.random(1000) < 0.4), "Severe", rng.choice(words[:3], 1000))
    assert stopped({"graded": graded, "staged": staged, "stepped": stepped}, y) == {"staged", "stepped"}


def test_a_test_that_only_the_referral_centre_runs_is_no_leak():
    rng = np.random.default_rng(0)
    referral = np.arange(1000) < 150
    y = rng.random(1000) < np.where(referral, 0.98, 0.2)
    special = {"special": np.where(referral, rng.normal(size=1000), np.nan)}
    assert stopped(special, y) == {"special"}
    assert not stopped(special, y, site=np.where(referral, "referral", "general"))


def test_many_visits_of_a_few_patients_are_no_large_group():
    patient = np.repeat(np.arange(100), 10)
    assert not stopped({"transplanted": patient < 8}, patient < 30, patient=patient.astype(str))


@pytest.mark.parametrize(
    ("file", "outcome", "leaks"),
    [
        ("physionet2012/set-a.csv.gz", "In-hospital_death", {"Survival"}),
        ("support2/support2.csv.gz", "death", {"hospdead", "sfdm2", "d.time"}),
        *(
            (f"benchmark/{name}.csv.gz", "y", set())
            for name in ("cis", "covid", "heart", "infarction", "ovarian", "sepsis")
        ),
    ],
)
def test_the_leaks_of_public_tables(public_data, file, outcome, leaks):
    rows = pd.read_csv(public_data / file)
    assert stopped(rows.drop(columns=outcome), rows[outcome]) == leaks


def test_treatment_and_severity_stop_but_a_rare_sure_sign_does_not(public_data):
    file = public_data / "appendicitis-regensburg" / "app_data.xlsx"
    rows = pd.read_excel(file, "All cases", engine="calamine")[:782]
    rows = rows[rows["Diagnosis"].notna()].infer_objects()
    names = ["Management", "Severity", "Appendicolith", "Appendix_Diameter", "Alvarado_Score", "WBC_Count", "CRP"]
    assert stopped(rows[names], rows["Diagnosis"] == "appendicitis") == {"Management", "Severity"}


def test_the_tails_of_real_markers_pass(public_data):
    cancer, liver = load_breast_cancer(as_frame=True), pd.read_csv(public_data / "hcv" / "hcvdat0.csv", index_col=0)
    assert not stopped(cancer.data, cancer.target) | stopped(cancer.data, 1 - cancer.target)
    assert not stopped(liver.drop(columns="Category"), ~liver["Category"].str.startswith("0"))


def test_repeated_visits_of_a_dozen_patients_are_no_evidence():
    for seed in range(10):
        rng, patient = np.random.default_rng(seed), np.repeat(np.arange(12), 3)
        outcome = rng.permutation(12)[patient] < 6
        assert not stopped({"crp": patient, "weight": rng.random(12)[patient]}, outcome, patient=patient.astype(str))


def test_a_disease_of_one_sex_is_no_leak():
    woman = np.arange(1000) % 2 == 0
    assert not stopped({"Sex": np.where(woman, "f", "m")}, woman & (np.arange(1000) < 200))


@pytest.mark.parametrize("name", ["patient_sex", "Geschlecht"])
def test_a_disease_of_one_sex_is_no_leak_whatever_the_column_is_called(tmp_path, name):
    is_male = np.where(Y, 1, np.random.default_rng(0).random(400) < 0.5)
    assert name in cohort_of(tmp_path, a=SORTED.assign(**{name: is_male})).features.names
    assert "age_at_death" in refusal(tmp_path, a=SORTED.assign(age_at_death=is_male))


def test_a_leak_on_first_visits_alone_stops(tmp_path):
    rng = np.random.default_rng(0)
    visits = [SORTED.assign(id=range(400), referral=noise + rng.normal(size=400)) for noise in (10 * Y, 0, 0)]
    assert "column 'referral'" in refusal(tmp_path, "patient: id", a=pd.concat(visits))


def test_the_quick_look_clears_most_noise_and_never_a_pure_group():
    rng, found = np.random.default_rng(0), 0
    for rows, share in [(60, 0.5), (200, 0.5), (200, 0.1), (600, 0.3), (600, 0.9)]:
        outcome, sites = (rng.random(rows) < share).astype(int), rng.integers(2, size=rows)
        numbers = (rng.normal(size=(rows, 100)) * rng.choice([1, 100], 100)).round()
        numbers[rng.random(numbers.shape) < rng.choice([0, 0.5], 100)] = np.nan
        for column in numbers.T:  # a group near the limits of size and purity
            is_own = outcome == rng.integers(2)
            column[rng.random(rows) < np.where(is_own, rng.uniform(0.1, 0.5), 0.005)] = rng.choice([0.5, 999, np.nan])
        has_one = np.array([any(pure_groups(column, outcome, sites)) for column in numbers.T])
        assert may_hold_pure_groups(numbers, outcome)[has_one].all()
        found += has_one.sum()
    assert found > 50
    assert may_hold_pure_groups(rng.normal(size=(200, 500)), np.arange(200) % 2).mean() < 0.1
