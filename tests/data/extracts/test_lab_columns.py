import numpy as np
import pytest

from tests.data.extracts.studies import cohort_of, counted_in, refusal, table


@pytest.mark.parametrize("name", ["HbA1c baseline", "baseline_hba1c", "HbA1c at 6 months"])
def test_an_analyte_is_known_under_a_suffix_or_prefix(tmp_path, name):
    us, uk = table(**{f"{name} (%)": [6.5]}), table(seed=1, **{f"{name} (mmol/mol)": [48]})
    values = cohort_of(tmp_path, "external: uk", us=us, uk=uk).features.dense.iloc[:, 1]
    assert values.iloc[-1] == pytest.approx(0.09148 * 48 + 2.152, abs=0.005)  # the NGSP master equation


def test_the_ratio_of_an_unknown_analyte_is_converted_only_if_the_study_says_how(tmp_path):
    sites = {"us": table(**{"marker (%)": [6.5]}), "uk": table(seed=1, **{"marker (mmol/mol)": [48]})}
    assert "cannot be converted" in refusal(tmp_path, **sites)
    for analyte, expected in (("HbA1c", 6.54), ("none", 4.8)):
        cohort = cohort_of(tmp_path, f"variables: {{marker: {{analyte: {analyte}, unit: '%'}}}}", **sites)
        assert cohort.features.dense["marker"].iloc[-1] == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(
    ("here", "there", "expected"),
    [("ng{FEU}/mL", "ng{DDU}/mL", 500), ("ng/mL FEU", "ug/L DDU", 500), ("ng FEU/mL", "ng{FEU}/mL", 250)],
)
def test_d_dimer_units_weigh_half_of_fibrinogen_equivalents(tmp_path, here, there, expected):
    a, b = table(ddimer=[400], ddimer_unit=[here]), table(seed=1, ddimer=[250], ddimer_unit=[there])
    assert cohort_of(tmp_path, a=a, b=b).features.dense["ddimer"].iloc[[0, -1]].tolist() == [400, expected]


def test_d_dimer_with_no_basis_beside_ddu_stops(tmp_path):
    a, b = table(ddimer=[400], ddimer_unit=["ng/mL"]), table(seed=1, ddimer=[250], ddimer_unit=["ng{DDU}/mL"])
    assert "DDU" in refusal(tmp_path, a=a, b=b)


@pytest.mark.parametrize("name", ["785.6", "787.2", "718_7"])
def test_a_diagnosis_is_no_loinc_code(tmp_path, name):
    cohort = cohort_of(tmp_path, "variables: {MCH: {unit: pg}}", a=table(**{name: [0, 1, 2, 6], "785-6": [30, 31]}))
    assert cohort.features.dense[name].iloc[:4].tolist() == [0, 1, 2, 6]
    assert cohort.features.dense["MCH"].iloc[0] == 30


@pytest.mark.parametrize(("name", "masked"), [("age", 300), ("Age (years)", 455), ("age_at_admission", 301.4)])
def test_a_masked_age_is_impossible(tmp_path, name, masked):
    rows = table().rename(columns={"age": name})
    rows.loc[:3, name] = masked
    cohort = cohort_of(tmp_path, a=rows)
    assert (cohort.features.dense[name].isna().sum(), counted_in(cohort.notes, "impossible")) == (4, 4)


@pytest.mark.parametrize("ages", [np.arange(60) * 3, np.arange(60) * 99 + 14_000, np.linspace(-2, 2, 60)])
def test_ages_in_months_or_days_or_centred_are_kept(tmp_path, ages):
    ages = np.random.default_rng(0).permutation(ages)
    assert cohort_of(tmp_path, a=table(age=ages)).features.dense["age"].tolist() == pytest.approx(ages)


def lognormal(median, spread, rows=400, seed=5):
    return median * np.random.default_rng(seed).lognormal(0, spread, rows)


SOME, LAST = np.random.default_rng(7).random(400) < 0.4, np.arange(400) >= 240


@pytest.mark.parametrize(
    ("name", "values", "rows", "factor"),
    [
        pytest.param("CRP (mg/L)", lognormal(12, 0.5), SOME, 0.1, id="two humps"),
        pytest.param("CRP", lognormal(12, 1.1).round(1), SOME, 0.1, id="one hump, but more decimals"),
        pytest.param("CRP", lognormal(12, 1.1), LAST, 0.1, id="one hump, but a change in mid-file"),
        ("creatinine", lognormal(1, 0.3), SOME, 88.4),
        ("creatinine (mg/dL)", lognormal(1, 0.3), np.arange(400) % 20 == 0, 88.4),
        ("haemoglobin", lognormal(13, 0.12), SOME, 10),
    ],
)
def test_two_units_in_one_column_stop(tmp_path, name, values, rows, factor):
    mixed = table(400, **{name: np.where(rows, values * factor, values)})
    assert "form two groups" in refusal(tmp_path, a=mixed)
    assert len(cohort_of(tmp_path, f"variables: {{{name}: {{bimodal: true}}}}", a=mixed)) == 400


def test_a_mixture_is_settled_by_each_rows_unit_or_by_limits(tmp_path):
    values = lognormal(1, 0.3)
    rows = table(400, creatinine=np.where(SOME, values * 88.4, values))
    with_units = rows.assign(creatinine_unit=np.where(SOME, "umol/L", "mg/dL"))
    assert cohort_of(tmp_path, a=with_units).features.dense["creatinine"].tolist() == pytest.approx(values * 88.4, 1e-3)
    limited = cohort_of(tmp_path, "max_unusable: 0.5\nvariables: {creatinine: {max: 15}}", a=rows)
    assert limited.features.dense["creatinine"].isna().tolist() == SOME.tolist()


@pytest.mark.parametrize(
    ("name", "one", "other"),
    [
        pytest.param("creatinine", (0.9, 0.25), (9, 0.25), id="dialysis"),
        pytest.param("testosterone", (20, 0.4), (570, 0.4), id="women and men"),
        pytest.param("CRP", (2, 0.7), (90, 0.6), id="the well and the infected"),
        pytest.param("weight", (33, 0.1), (73, 0.1), id="children and adults"),
    ],
)
def test_real_groups_pass(tmp_path, name, one, other):
    cohort = cohort_of(tmp_path, a=table(400, **{name: np.where(SOME, lognormal(*other), lognormal(*one, seed=6))}))
    assert not [note for note in cohort.notes if note.level == "warning"]


def test_a_marker_ten_times_higher_in_the_cases_passes(tmp_path):
    rows = table(400)
    is_ill = rows["y"] ^ (np.arange(400) % 8 == 0)
    assert len(cohort_of(tmp_path, a=rows.assign(CRP=lognormal(4, 0.4) * np.where(is_ill, 10, 1)))) == 400


def test_many_small_sites_raise_no_false_alarm_and_hide_no_true_one(tmp_path):
    rows = table(400, glucose=lognormal(130, 0.5), creatinine=lognormal(1.2, 0.7, seed=6), ward=list(range(100)))
    assert len(cohort_of(tmp_path, "", {"a": "site_column: ward"}, a=rows)) == 400
    rows.loc[rows["ward"] == 7, "creatinine"] *= 88.4
    assert "ite 7, column 'creatinine'" in refusal(tmp_path, "", {"a": "site_column: ward"}, a=rows)


def test_the_many_results_of_a_few_ill_patients_are_no_second_unit(tmp_path):
    is_ill, numbers = np.arange(400) % 3 == 0, np.arange(400)
    rows = table(400, **{"direct bilirubin (mg/dL)": lognormal(0.3, 0.4) * np.where(is_ill, 17.1, 1)})
    assert "form two groups" in refusal(tmp_path, "patient: id", a=rows.assign(id=numbers // 2))
    assert len(cohort_of(tmp_path, "patient: id", a=rows.assign(id=np.where(is_ill, numbers % 18, numbers)))) == 400


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("FiO2 (%)", [21, 0.4, 60, 1, 0.21], [21, 40, 60, 100, 21]),
        ("Hct (%)", [41, 0.38, 45], [41, 38, 45]),
        ("eosinophils (%)", [4, 0.4, 1], [4, 0.4, 1]),
    ],
)
def test_a_percentage_that_is_possible_only_as_a_fraction_is_one(tmp_path, name, cells, expected):
    values = cohort_of(tmp_path, a=table(**{name: cells})).features.dense.iloc[:, 1]
    assert values[: len(cells)].tolist() == expected


def test_the_spellings_of_positive_and_of_negative_are_one_category_each(tmp_path):
    sites = {"a": table(SSA=["Pos", "NEG", "neg", "negative"]), "b": table(seed=1, SSA=["Detected", "Not detected"])}
    values = cohort_of(tmp_path, "external: b", **sites).features.dense["SSA"]
    assert values.tolist() == ["pos", "neg", "neg", "neg"] * 15 + ["pos", "neg"] * 30
    assert len(cohort_of(tmp_path, "exclude: {SSA: [negative]}", a=sites["a"])) == 45


def test_only_quantities_are_listed_as_having_no_unit(tmp_path):
    columns = {"smoker": [0, 1], "sex": [1, 2], "pain": [1, 2, 3], "dipstick": ["neg", "1+", "2+"], "marker": [1.5, 7]}
    cohort = cohort_of(tmp_path, "variables: {pain: {words: {1: Mild, 2: Moderate, 3: Severe}}}", a=table(**columns))
    (note,) = (note for note in cohort.notes if "no unit is declared" in note.text)
    assert "declared: age, marker." in note.text
