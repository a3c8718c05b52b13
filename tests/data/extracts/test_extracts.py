import numpy as np
import pandas as pd
import pytest

from hoofbeat.data.extracts.cohort import read_extracts
from hoofbeat.registry.holdout import set_gate_aside
from hoofbeat.study.loading import load_study
from tests.data.extracts.studies import cohort_of, counted_in, read, refusal, table


def test_sites_align_by_case_punctuation_and_alias(tmp_path):
    north = table(**{"Crea (mg/dL)": [1.0], "HDL-C": [1.2], "chol": [5.1]})
    south = table(seed=1, **{"chol": [5.2], "hdl_c": [1.3], "Creatinine [umol/L]": [88.4]}).rename(columns=str.upper)
    cohort = cohort_of(tmp_path, a=north, b=south)
    assert cohort.features.names == ["age", "Crea", "HDL-C", "chol"]
    assert cohort.features.dense.notna().all(axis=None)
    assert cohort.features.dense["Crea"].tolist() == pytest.approx([88.4] * 120, rel=1e-3)


def test_names_that_differ_only_in_punctuation_stay_apart(tmp_path):
    columns = {
        "Hb [g/dL]": [13.5],
        "age<65": [0, 1],
        "Na, serum": [140],
        "Na: serum": [141],
        "Neut (%)": [60],
        "Neut (10^9/L)": [4],
    }
    dense = cohort_of(tmp_path, a=table(**columns), b=table(seed=1, **columns)).features.dense
    assert dense.iloc[-2, 1:].to_dict() == {name: values[0] for name, values in columns.items()}


@pytest.mark.parametrize("in_one_file", [False, True])
def test_an_external_site_changes_nothing_in_development(tmp_path, in_one_file):
    home = table(stage=[1, 2, 3], sex=["M", "f"], creatinine=[80, 90], empty=[None], site=["home"])
    away = table(
        seed=1, only_here=[1, 2], stage=["1", "2a"] + ["2"] * 18, sex=["F", "another"], site=["away"], empty=[1]
    )
    alone, rules = read(tmp_path, "", {"home": "site_column: site"}, home=home)
    for changed in (away, away.assign(y=0, age=away["age"] + 9), away.assign(creatinine="95 umol/L")):
        sites = {"home": pd.concat([home.astype(object), changed])} if in_one_file else {"away": changed, "home": home}
        cohort, with_external = read(tmp_path, "external: away", dict.fromkeys(sites, "site_column: site"), **sites)
        development = cohort.take(cohort.positions("development"))
        assert with_external.variables == rules.variables
        assert development.features.dense.astype(object).equals(alone.features.dense.astype(object))
        assert development.features.dense["sex"].cat.codes.equals(alone.features.dense["sex"].cat.codes)
        places = ["extract", "account"]
        assert development.rows.drop(columns=places).equals(alone.rows.drop(columns=places))


def test_ids_dates_and_free_text_are_no_predictors(tmp_path):
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, 60), "D")
    unfit = {
        "record_no": rng.integers(1e6, 9e6, 60),
        "n": rng.permutation(60),
        "ref": [f"A{number}x" for number in range(60)],
        "seen": days.strftime("%d/%m/%Y"),
        "drawn": (days - pd.Timestamp("1899-12-30")).days,
        "admitted": days.strftime("%Y%m%d"),
        "remark": [f"seen again after {number} days" for number in range(60)],
    }
    real = {
        "platelets": rng.integers(150_000, 400_000, 60),
        "income": rng.integers(9_000, 90_000, 60),
        "age_at_dx": rng.integers(20, 80, 60),
    }
    cohort = cohort_of(tmp_path, a=table(**unfit, **real))
    assert cohort.features.names == ["age", *real]
    assert [note.variable for note in cohort.notes if note.text.startswith("Left out")] == list(unfit)
    assert "n" in cohort_of(tmp_path, "variables: {n: {keep: true}}", a=table(**unfit)).features.names


def test_a_flag_named_after_an_analyte_is_no_measurement(tmp_path):
    assert cohort_of(tmp_path, a=table(glucose=[0, 1], albumin=[0, 4])).features.dense.notna().all(axis=None)


def test_the_flow_counts_every_row(tmp_path):
    rows = table(100, age=range(100), ward=["ICU", "a", "b", "a"], y=["SjD", "healthy", "RA", None, "other"])
    keys = "include: {Age: {min: 20, max: 79}}\nexclude: {ward: [icu]}\nignore: ward\nsubgroups: [ward]"
    cohort = cohort_of(tmp_path, keys, None, "{column: Y, positive: sjd, negative: Healthy, comparators: RA}", a=rows)
    kept = rows[rows.age.between(20, 79) & (rows.ward != "ICU") & rows.y.isin(["SjD", "healthy", "RA"])]
    assert [step.rows for step in cohort.flow] == [100, 60, 45, 36, 27]
    assert counted_in(cohort.notes, "left out") == 73
    assert cohort.rows["line"].tolist() == kept.index.tolist()
    assert cohort.outcome.tolist() == (kept.y == "SjD").tolist()
    assert (
        (cohort.rows["role"] == "comparator").tolist()
        == (cohort.rows["condition"] == "RA").tolist()
        == (kept.y == "RA").tolist()
    )
    assert cohort.extras["ward"].tolist() == kept["ward"].tolist()
    assert cohort.features.names == ["age"]


def test_excluded_ids_stay_out_of_the_flow(tmp_path):
    cohort = cohort_of(tmp_path, "patient: id\nexclude: {id: [P13]}", a=table(id=[f"P{n}" for n in range(60)]))
    assert len(cohort) == 59
    assert "13" not in str([cohort.flow, cohort.notes])


def test_folds_dates_and_parts_of_a_text_describe_rows(tmp_path):
    rows = table(code=["north_2020-03-01", "south_2020-04-01"], fold=["0.0", "1.0", "2.0"])
    keys = "folds: Fold\ndate: day\nignore: code\n"
    keys += "derive: {place: {part: code, split: _}, day: {part: code, split: _, piece: 2}}"
    cohort = cohort_of(tmp_path, keys + "\nexternal: [SOUTH]", {"a": "site_column: place"}, a=rows)
    assert cohort.features.names == ["age"]
    assert cohort.rows.loc[1, ["site", "role", "fold", "date"]].tolist() == [
        "SOUTH",
        "external",
        "1",
        pd.Timestamp("2020-04-01"),
    ]


def test_patient_labels_never_collide(tmp_path):
    same_site = dict.fromkeys("ab", "site: north")
    assert cohort_of(tmp_path, "", same_site, a=table(), b=table(seed=1), c=table(seed=2)).rows["patient"].is_unique
    blank = cohort_of(tmp_path, "patient: id\nallow_copies: true", a=table(id=["1", None, "?"]))
    assert blank.rows["patient"].nunique() == 41


def test_the_study_spells_the_variables_that_it_names(tmp_path):
    cohort = cohort_of(tmp_path, "baselines: [creatinine]\nsubgroups: [AGE]", a=table(Crea=[80, 90]))
    assert cohort.features.names == ["AGE", "creatinine"]


@pytest.mark.parametrize(
    ("keys", "entry", "message"),
    [
        ("ignore: [agee]", "", "Did you mean 'age'"),
        ("baselines: [agee]", "", "`baselines` names 'agee'"),
        ("subgroups: [sex]", "", "`subgroups` names 'sex'"),
        ("variables: {agee: {unit: y}}", "", "`variables` names 'agee'"),
        ("variables: {age: {analyte: creatinin}}", "", "Did you mean 'creatinine'"),
        ("include: {agee: {min: 1}}", "", "`include` names 'agee'"),
        ("include: {age: [old]}", "", "take numbers"),
        ("include: {age: {min: 200}}", "", "no development row"),
        ("derive: {x: {ratio: [age, b]}}", "", "`derive.x` names 'b'"),
        ("derive: {x: {part: b, split: _}}", "", "no column 'b'"),
        ("derive: {age: {ratio: [age, age]}}", "", "has a column of that name"),
        ("external: [b]", "", "no site"),
        ("external: [a]", "", "No rows are left"),
        ("patient: id", "", "no column 'id'"),
        ("folds: fold", "", "no column 'fold'"),
        ("ignore: age", "", "No column is left"),
        ("baselines: [{column: age, cutoff: 50}]", "", "'age' is kept for a baseline, unless `predictors` lists it"),
        ("ignore: age\nexpert: age", "", "leaves it out"),
        ("", "units: {agee: y}", "`units` names 'agee'"),
        ("", "rename: {agee: x}", "no column 'agee'"),
        ("", "site_column: site", "no column 'site'"),
    ],
)
def test_names_must_exist(tmp_path, keys, entry, message):
    assert message in refusal(tmp_path, keys, {"a": entry}, a=table())


def test_ids_and_codes_stored_as_numbers_get_a_warning(tmp_path):
    table(id=range(60), icd9=[117, 42, 250]).to_parquet(tmp_path / "a.parquet")
    (tmp_path / "s.yaml").write_text("name: s\nextracts: a.parquet\noutcome: y\npatient: id")
    cohort, _ = read_extracts(load_study(tmp_path / "s.yaml"))
    assert {note.variable for note in cohort.notes if "stored as numbers" in note.text} == {"id", "icd9"}


def test_a_clotting_time_is_no_patient(tmp_path):
    assert cohort_of(tmp_path, a=table(PT=range(70, 110))).features.names == ["age", "PT"]


@pytest.mark.parametrize("keys", ["", "patient: pid"])
def test_gate_rows_have_no_say_in_what_the_variables_are(tmp_path, keys):
    keys += "\ngate: {fraction: 0.3}\nmax_unusable: 1"
    rows = table(pid=[f"p{row}" for row in range(60)], stage=["1", "2", "3"], crp=["4.5", "7"], rare=[None])
    cohort, rules = read(tmp_path, keys, a=rows)
    is_gate = (set_gate_aside(cohort, load_study(tmp_path / "study.yaml")).rows["role"] == "gate").to_numpy()
    rows.loc[is_gate, ["stage", "crp", "rare"]] = ["2a", "0.4 mg/dL", "5"]
    changed, same_rules = read(tmp_path, keys, a=rows)
    assert is_gate.any()
    assert same_rules == rules
    pd.testing.assert_frame_equal(changed.features.dense[~is_gate], cohort.features.dense[~is_gate])


def test_a_letter_in_brackets_is_a_unit_only_if_it_can_be(tmp_path):
    columns = {"Lp(a)": [30.5], "Creatinine (S)": [80.5], "Height (m)": [1.7], "Age (y)": [50], "weight_kg": [70.5]}
    cohort = cohort_of(tmp_path, "", {"a": "units: {Lp(a): mg/dL}"}, a=table(**columns).drop(columns="age"))
    assert [variable.unit for variable in cohort.variables] == ["mg/dL", None, "m", "y", "kg"]


def test_pounds_and_d_dimer_units_in_headers_are_converted(tmp_path):
    a, b = ({"weight_kg": [70], "D-dimer (mg/L FEU)": [0.5]}, {"weight_lb": [154.3236], "D-dimer (ng/mL FEU)": [500]})
    dense = cohort_of(tmp_path, "external: b", a=table(**a), b=table(seed=1, **b)).features.dense
    assert dense.iloc[-1, 1:].tolist() == pytest.approx([70, 0.5])


@pytest.mark.parametrize("header", ["TG (ng/mL)", "BW (kg)", "Protein (mg/dL)", "Ca2+ (mmol/L)"])
def test_a_unit_that_merely_converts_settles_no_ambiguous_name(tmp_path, header):
    cohort, rules = read(tmp_path, a=table(**{header: [20.5, 71]}))
    assert rules.variables[-1].analyte is None
    assert cohort.features.dense[header].notna().all()


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Fallnummer", np.random.default_rng(0).integers(1e7, 1e8, 200)),
        ("encounter", np.random.default_rng(0).integers(1e7, 1e8, 200)),
        ("wardid", np.arange(200) % 70),
        ("pair", np.arange(200) // 2),
        ("stay_id", np.arange(200) % 70),
        ("seen", ["Jan 2020", "Feb 2021"]),
        ("seen", ["2020-01", "2021-11"]),
        ("seen", ["3. März 2020", "14 août 2021"]),
    ],
)
def test_less_obvious_ids_and_dates_are_no_predictors(tmp_path, name, values):
    assert list(cohort_of(tmp_path, a=table(200, **{name: values})).features.names) == ["age"]


def test_one_padded_number_leaves_a_measurement_a_number(tmp_path):
    values = ["098", *(f"{value}.5" for value in range(59))]
    assert cohort_of(tmp_path, a=table(marker=values)).features.dense["marker"][0] == 98


def test_a_dash_is_negative_unless_the_column_has_a_word_for_that(tmp_path):
    cohort = cohort_of(tmp_path, a=table(signs=["-", "+", "++"], words=["-", "NEG", "2+"]))
    dense = cohort.features.dense
    assert counted_in(cohort.notes, "a code for missing", "words") == 20
    np.testing.assert_array_equal(dense[["signs", "words"]][:3].T, [[0, 1, 2], [np.nan, 0, 2]])


@pytest.mark.parametrize("rows", [30, 300])
def test_a_scale_of_numbers_applies_to_a_table_of_any_length(tmp_path, rows):
    keys = "variables: {dip: {scale: {1: 30, 2: 100, TR: 15}}}"
    cohort = cohort_of(tmp_path, keys, a=table(rows, dip=["0", "1", "2.0", "TR"]))
    assert cohort.features.dense["dip"][:4].tolist() == [0, 30, 100, 15]


def test_false_is_a_listed_0_and_not_available_is_no_control(tmp_path):
    a, b = table(), table(seed=1, y=[True, False])
    assert len(cohort_of(tmp_path, outcome="{column: y, positive: 1, negative: 0}", a=a, b=b)) == 120
    assert len(cohort_of(tmp_path, outcome="{column: y, positive: 1}", a=table(y=[1, 0, "Not available"]))) == 40


def test_a_site_that_loses_every_row_is_a_warning(tmp_path):
    cohort = cohort_of(tmp_path, "include: {sex: F}", a=table(sex=["F"]), b=table(seed=1, sex=["female"]))
    assert [(note.site, note.count) for note in cohort.notes if note.level == "warning"] == [("b", 60)]


def test_a_word_that_turns_numbers_into_categories_is_reported(tmp_path):
    cohort = cohort_of(tmp_path, a=table(parity=["0", "1", "2", "nk"]))
    assert [note.variable for note in cohort.notes if note.level == "warning"] == ["parity"]


def test_only_an_extract_whose_header_the_study_lists_may_lack_the_patient(tmp_path):
    sites = {"a": table(pid=[f"p{row}" for row in range(60)]), "b": table(seed=1)}
    assert "b.csv has no column 'pid'" in refusal(tmp_path, "patient: pid", **sites)
    cohort = cohort_of(tmp_path, "patient: pid", {"b": "header: [y, age]"}, **sites)
    assert cohort.rows["patient"].nunique() == 120
    assert [(note.site, note.variable) for note in cohort.notes if note.level == "warning"] == [("b", "pid")]


@pytest.mark.parametrize(("keys", "warnings"), [("", 1), ("ignore: stage\nexclude: {stage: 2a}", 0)])
def test_words_among_numbers_matter_only_in_a_predictor(tmp_path, keys, warnings):
    notes = cohort_of(tmp_path, keys, a=table(stage=["1", "2", "2a", "3"])).notes
    assert sum("words among its numbers" in note.text for note in notes) == warnings
