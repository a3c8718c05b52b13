import numpy as np
import pandas as pd
import pytest

from hoofbeat.errors import InputError
from hoofbeat.intake.extracts import describe_file, read_extracts
from hoofbeat.study.loading import load_study
from tests.intake.studies import cohort_of, counted_in, read, refusal, table, write_study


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
        assert development.rows.drop(columns="extract").equals(alone.rows.drop(columns="extract"))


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
    assert cohort_of(tmp_path, "patient: id", a=table(id=["1", None, "?"])).rows["patient"].nunique() == 41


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


def test_describing_a_new_file(tmp_path):
    entries = {"north": "units: {age: months}, decimal: comma", "south": "decimal: comma"}
    study = load_study(write_study(tmp_path, "", entries, north=table(), south=table()))
    assert describe_file(study, tmp_path / "new.csv", "NORTH").units == {"age": "months"}
    assert describe_file(study, tmp_path / "2027" / "north.csv").units == {"age": "months"}
    unknown = describe_file(study, tmp_path / "new.csv")
    assert (unknown.units, unknown.decimal) == ({}, "comma")
    with pytest.raises(InputError, match="Did you mean 'north'"):
        describe_file(study, tmp_path / "new.csv", "nort")


def test_a_site_with_its_own_coding_is_pointed_out(tmp_path):
    notes = cohort_of(tmp_path, a=table(sex="mf"), b=table(seed=1, sex=[1, 2]), c=table(seed=2, sex="f")).notes
    assert [(note.site, note.variable) for note in notes if "recode" in note.text] == [("b", "sex")]


def test_a_clotting_time_is_no_patient(tmp_path):
    assert cohort_of(tmp_path, a=table(PT=range(70, 110))).features.names == ["age", "PT"]
