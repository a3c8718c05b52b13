import numpy as np
import pytest

from tests.data.extracts.studies import cohort_of, counted_in, refusal, table


def labs(seed, name, median, spread, rows=200):
    return table(rows, seed, **{name: (median * np.random.default_rng(seed + 9).lognormal(0, spread, rows)).round(3)})


@pytest.mark.parametrize("keys", ["", "variables: {creatinine: {unit: mg/dL}}"])
def test_an_undeclared_change_of_unit(tmp_path, keys):
    sites = {"A": table(3, creatinine=[0.8, 1.0, 1.2]), "B": table(3, 1, creatinine=[71, 88, 106])}
    message = refusal(tmp_path, keys, **sites)
    assert message.startswith("Site B, column 'creatinine': its values are about 88.4 times larger")
    assert "`units: {creatinine: umol/L}`" in message
    settled = cohort_of(
        tmp_path, "variables: {creatinine: {unit: mg/dL}}", {"B": "units: {creatinine: umol/L}"}, **sites
    )
    assert settled.features.dense["creatinine"].tolist() == pytest.approx([0.8, 1, 1.2] * 2, abs=0.01)


@pytest.mark.parametrize(
    ("name", "here", "there", "spread"),
    [
        ("glucose", 5.5, 115, 0.3),
        ("haemoglobin", 13, 120, 0.15),
        ("Ca", 2.3, 9.3, 0.07),
        ("CRP", 20, 2, 1.2),
        ("temperature", 37, 98.6, 0.015),
        ("haematocrit", 0.4, 41, 0.12),
        ("unknown_marker", 3, 3000, 0.5),
    ],
)
def test_known_factors_stop_until_they_are_called_real(tmp_path, name, here, there, spread):
    sites = {"a": labs(0, name, here, spread), "b": labs(1, name, there, spread)}
    assert f"Site b, column {name!r}" in refusal(tmp_path, "external: b", **sites)
    assert len(cohort_of(tmp_path, f"external: b\nvariables: {{{name}: {{sites_differ: true}}}}", **sites)) == 400


@pytest.mark.parametrize(
    ("name", "here", "there"),
    [
        ("creatinine", (0.9, 0.25), (2.5, 0.7)),
        ("CRP", (3, 0.9), (45, 1.4)),
        ("haemoglobin", (14, 0.1), (10, 0.2)),
        ("weight", (32, 0.4), (75, 0.2)),
        ("years", (6, 0.7), (60, 0.2)),
        ("troponin I", (0.03, 1.2), (0.4, 2.2)),
    ],
)
def test_ordinary_differences_between_populations_pass(tmp_path, name, here, there):
    assert len(cohort_of(tmp_path, a=labs(0, name, *here), b=labs(1, name, *there))) == 400


def test_units_that_do_not_convert(tmp_path):
    sites = {"a": table(**{"neutrophils (%)": [60]}), "b": table(**{"neutrophils (10^9/L)": [4]})}
    message = refusal(tmp_path, **sites)
    assert "Site b, column 'neutrophils (10^9/L)'" in message
    assert "cannot be converted" in message
    assert cohort_of(tmp_path, "ignore: [neutrophils]", **sites).features.names == ["age"]


def test_a_header_and_an_entry_that_disagree(tmp_path):
    assert "rename" in refusal(tmp_path, "", {"a": "units: {crea: umol/L}"}, a=table(**{"crea (mg/dL)": [1]}))


def test_a_new_name_does_not_change_the_unit_of_a_header(tmp_path):
    sites = {"a": table(3, **{"BUN (mg/dL)": [14, 28, 56]}), "b": table(3, 1, **{"Urea (mmol/L)": [5, 10, 20]})}
    keys, rename = "variables: {BUN: {unit: mg/dL}}", 'rename: {"Urea (mmol/L)": "BUN (mg/dL)"}'
    values = cohort_of(tmp_path, keys, {"b": rename}, **sites).features.dense["BUN"]
    assert values.tolist() == pytest.approx([14, 28, 56] * 2, rel=0.001)


@pytest.mark.parametrize(
    ("variable", "entry"), [("{unit: mg/dL}", "rename: {Urea: BUN}"), ("{unit: mg/dL, aliases: [Urea]}", "site: b")]
)
def test_a_mass_of_urea_that_is_read_as_bun_must_say_what_is_weighed(tmp_path, variable, entry):
    sites = {"a": table(3, **{"BUN (mg/dL)": [14, 28, 56]}), "b": table(3, 1, **{"Urea (mg/dL)": [30, 45, 60]})}
    keys = f"variables: {{BUN: {variable}}}"
    assert 'add `units: {"Urea (mg/dL)": "mg{urea}/dL"}`' in refusal(tmp_path, keys, {"b": entry}, **sites)
    for unit, expected in {"mg{urea}/dL": [14, 21, 28], "mg{BUN}/dL": [30, 45, 60]}.items():
        cohort = cohort_of(tmp_path, keys, {"b": f'{entry}, units: {{"Urea (mg/dL)": "{unit}"}}'}, **sites)
        assert cohort.features.dense["BUN"].tolist()[3:] == pytest.approx(expected, rel=0.001)


def test_urea_without_a_unit_is_not_taken_for_a_mass_of_bun(tmp_path):
    site, keys = table(2, urea=[30, 60]), "variables: {BUN: {unit: mg/dL, aliases: [urea]}}"
    assert 'add `units: {"urea": "mg{urea}/dL"}`' in refusal(tmp_path, keys, a=site)
    cohort = cohort_of(tmp_path, keys, {"a": 'units: {"urea": "mg{urea}/dL"}'}, a=site)
    assert cohort.features.dense["BUN"].tolist() == pytest.approx([14, 28], rel=0.001)
    in_moles = cohort_of(tmp_path, keys.replace("mg/dL", "mmol/L"), a=table(2, urea=[5, 10]))
    assert in_moles.features.dense["BUN"].tolist() == [5, 10]


def test_what_is_weighed_is_asked_for_under_the_name_that_units_already_has(tmp_path):
    entry = {"a": "rename: {urea: BUN}, units: {BUN: mg/dL}"}
    message = refusal(tmp_path, "variables: {BUN: {unit: mg/dL}}", entry, a=table(2, urea=[30, 60]))
    assert '`units: {"BUN": "mg{urea}/dL"}`' in message


def test_urea_with_a_unit_in_each_row_must_say_what_is_weighed_there(tmp_path):
    site = table(2, urea=[30, 60], urea_unit=["mg/dL", "mg/dL"])
    assert "in the file" in refusal(tmp_path, "variables: {BUN: {unit: mg/dL, aliases: [urea]}}", a=site)


def test_a_study_may_say_that_its_urea_is_bun(tmp_path):
    site = table(2, **{"Urea (mg/dL)": [14, 28]})
    cohort = cohort_of(tmp_path, "variables: {Urea: {analyte: BUN, unit: mmol/L}}", a=site)
    assert cohort.features.dense["Urea"].tolist() == pytest.approx([5, 10], rel=0.001)


def test_a_wrong_header_is_overruled_by_a_new_name_and_units_together(tmp_path):
    keys, rename = "variables: {crea: {unit: umol/L}}", 'rename: {"crea (mg/dL)": "crea (umol/L)"}'
    site, line = table(2, **{"crea (mg/dL)": [70, 90]}), 'units: {"crea (umol/L)": umol/L}'
    assert line in refusal(tmp_path, keys, {"a": rename}, a=site)
    assert cohort_of(tmp_path, keys, {"a": f"{rename}, {line}"}, a=site).features.dense["crea"].tolist() == [70, 90]


def test_a_column_of_units_without_an_owner(tmp_path):
    assert "units: {VARIABLE: u}" in refusal(tmp_path, a=table(crp=[4, 40], u=["mg/dL", "mg/L"]))


def test_several_units_at_an_external_site_need_a_target(tmp_path):
    sites = {"a": table(crp=[40, 30]), "b": table(seed=1, crp=["4 mg/dL", "30 mg/L"])}
    assert "unit: ..." in refusal(tmp_path, "external: b", **sites)


def test_many_impossible_values_stop_and_few_are_counted(tmp_path):
    many = table(cholesterol=[0, 200, 220])
    assert "`variables: {cholesterol: {missing: [0]}}`" in refusal(tmp_path, a=many)
    assert (
        counted_in(cohort_of(tmp_path, "variables: {cholesterol: {missing: [0]}}", a=many).notes, "code for missing")
        == 20
    )
    assert counted_in(cohort_of(tmp_path, "max_unusable: 0.4", a=many).notes, "impossible") == 20
    assert "possible in g/dL" in refusal(tmp_path, "variables: {MCHC: {unit: g/L}}", a=table(MCHC=[33, 34]))


def test_many_unreadable_values_stop_without_showing_rare_ones(tmp_path):
    message = refusal(tmp_path, a=table(glucose=[5.5, 6.5, "haemolysed"] * 19 + [5, 6, "ask Dr X"]))
    assert "missing: [haemolysed]" in message
    assert "dr x" not in message.lower()


def test_a_misspelt_unit_is_pointed_out(tmp_path):
    notes = cohort_of(tmp_path, "variables: {glucose: {unit: mmo/L}}", a=table(glucose=[5.5])).notes
    assert any("mmo/L is no unit of glucose" in note.text for note in notes)


def test_a_small_factor_is_found_though_the_sites_overlap(tmp_path):
    rng = np.random.default_rng(0)
    a, b = (table(300, seed, BUN=typical * rng.lognormal(0, 0.5, 300)) for seed, typical in enumerate((6, 6 * 2.8)))
    assert "2.8 times" in refusal(tmp_path, a=a, b=b)
