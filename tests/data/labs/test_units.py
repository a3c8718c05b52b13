from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hoofbeat.data.labs.dictionary import analytes, find_analyte
from hoofbeat.data.labs.units import conversion

ORACLE = pd.read_csv(Path(__file__).parents[2] / "oracles" / "units.csv").rename(columns={"from": "source"})
ANALYTES = st.sampled_from(list(analytes().values()))


@pytest.mark.parametrize("row", list(ORACLE.itertuples()), ids=lambda row: f"{row.analyte} {row.source}")
def test_oracle(row):
    analyte = find_analyte(row.analyte, [row.source])
    convert = conversion(row.source, row.to, analyte)
    assert analyte is not None
    if row.expected == "refuse":
        assert convert is None
    else:
        assert convert(row.value) == pytest.approx(float(row.expected), rel=0.002)


@given(ANALYTES, st.data(), st.floats(0.01, 1000))
def test_there_and_back_and_by_way_of_a_third_unit(analyte, data, value):
    one, two, three = (data.draw(st.sampled_from(analyte.usual_units)) for _ in range(3))
    there = conversion(one, two, analyte)(value)
    assert conversion(two, one, analyte)(there) == pytest.approx(value, rel=1e-6)
    assert conversion(two, three, analyte)(there) == pytest.approx(conversion(one, three, analyte)(value), abs=1e-6)


@given(ANALYTES, st.sampled_from([str.upper, str.lower, " {} ".format, lambda unit: unit.replace("/", " / ")]))
def test_case_and_spaces_mean_nothing(analyte, respell):
    for unit in analyte.usual_units:
        assert conversion(respell(unit), analyte.unit, analyte) == conversion(unit, analyte.unit, analyte)


@given(st.text(max_size=12) | st.text("mgdluLU/%10^*3ek ().", max_size=10), ANALYTES)
def test_any_text_converts_by_a_positive_factor_or_not_at_all(text, analyte):
    convert = conversion(text, analyte.unit, analyte)
    assert convert is None or convert.factor > 0


def test_mass_needs_a_molar_mass_to_become_moles():
    assert conversion("mg/dL", "mmol/L") is None
    assert conversion("mg/dL", "g/L")(100) == pytest.approx(1)
    assert conversion("G/L", "g/dL")(10) == pytest.approx(1)


def test_hospitals_own_spellings_in_eicu(public_data):
    labs = pd.read_csv(public_data / "eicu-demo" / "lab_subset.csv.gz").dropna(subset="labmeasurenameinterface")
    converted, failed = 0, {}
    for (name, unit), count in labs.value_counts(["labname", "labmeasurenameinterface"]).items():
        if analyte := find_analyte(name) or find_analyte(
            name, labs[labs.labname == name].labmeasurenamesystem.dropna()[:1]
        ):
            if conversion(unit, analyte.unit, analyte):
                converted += count
            else:
                failed[name, unit] = count
    print(f"{converted} of {converted + sum(failed.values())} rows convert. The rest: {failed}")
    assert converted > 20_000
    assert converted / (converted + sum(failed.values())) >= 0.95


@pytest.mark.parametrize("name", ["urea", "blood urea nitrogen"])
@pytest.mark.parametrize(
    ("value", "unit"), [(60.06, "mg{urea}/dL"), (60.06, "Mg{urea}/DL"), (28.014, "mg{BUN}/dL"), (28.014, "mg{N}/dL")]
)
def test_a_mass_that_says_what_is_weighed_gives_the_same_moles_of_urea(name, value, unit):
    assert conversion(unit, "mmol/L", analytes()[name].substance)(value) == pytest.approx(10)
