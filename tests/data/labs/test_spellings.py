"""Units and names as hospitals and standards write them. The factors come from the units' definitions."""

import pandas as pd
import pytest

from hoofbeat.data.harmonising.columns import split_unit
from hoofbeat.data.labs.dictionary import analyte_within, analytes, find_analyte
from hoofbeat.data.labs.units import conversion, is_unit

SPELLINGS = {
    ("eGFR", "mL/min/1.73m2"): {1: "mL/min|ml/min/1,73m²|mL/min/{1.73_m2}|mL/min/(173.10*-2.m2)", 60: "mL/s"},
    ("height", "cm"): {2.54: "in|[in_us]|[IN_I]", 30.48: "ft|[ft_us]"},
    ("weight", "g"): {28.349523: "oz|[oz_av]", 453.59237: "[lb_us]|[LB_AV]"},
    ("WBC", "10^9/L"): {1: "Giga/L|Tsd/µl|Gpt/l|/nl|10*3.{cells}/uL|10³/mm³|miles/mm3|x1000/µL", 0.001: "#/uL"},
    ("RBC", "10^12/L"): {1: "Tera/L|Mio/µl|millones/mm3|10*12.{cells}/L"},
    ("ALT", "U/L"): {1: "E/l|IE/l|U.I./L|[iU]/L|10*-3.[U]/mL", 60: "µkat/l"},
    ("Hb", "g/L"): {10: "gr/dl|G/DL|g{Hb}/dL|g·dL⁻¹|g/100 ml"},
    ("ESR", "mm/h"): {1: "mm/1h|mm/Std|mm/1ª hora|mm/1st hr|MM/HR"},
    ("osmolality", "mmol/kg"): {1: "mOsm/kgH2O|mOsm/kg H2O|mosm/kg{H2O}|MOSM/KG"},
    ("sodium", "mmol/L"): {1: "10*-3.eq/L|mval/l|mmol.L-1|MEQ/L"},
    ("TSH", "mIU/L"): {1: "10*-6.[iU]/mL|10*-3.[iU]/L|mE/l|µUI/ml|10*-6.[U]/mL"},
    ("INR", "ratio"): {1: "1|{INR}|{ratio}"},
    ("D-dimer", "ng/mL FEU"): {2: "ng{DDU}/mL|ng/mL (DDU)", 2000: "mg DDU/L", 1000: "ug{FEU}/mL|mg/L"},
    ("age", "years"): {1: "Jahre|años|ANN", 1 / 12: "mois"},
}


@pytest.mark.parametrize(("name", "target"), SPELLINGS)
def test_spellings(name, target):
    for factor, spellings in SPELLINGS[name, target].items():
        for unit in spellings.split("|"):
            convert = conversion(unit, target, find_analyte(name))
            assert convert, unit
            assert convert(1) == pytest.approx(factor), unit


@pytest.mark.parametrize(
    ("source", "target", "name"),
    [
        ("mmol/mol", "%", None),
        ("mg/g", "%", None),
        ("{INR}", "%", None),
        ("ng{DDU}/mL", "ng/mL", "D-dimer"),
        ("mg{N}/dL", "mg{urea}/dL", None),
        ("{log_copies}/mL", "{copies}/mL", None),
    ],
)
def test_what_could_mean_something_else_is_not_converted(source, target, name):
    assert conversion(source, target, name and find_analyte(name)) is None


def test_ratios_of_one_kind_convert_and_a_fraction_of_hba1c_is_a_percentage():
    assert (conversion("mg/g", "mg/kg")(1), conversion("fraction", "%")(0.5)) == (1000, 50)
    assert conversion("1", "%", find_analyte("HbA1c"))(0.065) == pytest.approx(6.5)


@pytest.mark.parametrize("header", ["Visit (1)", "Fluid (in)", "Vitamin (E)", "patient_days", "check_in"])
def test_what_only_looks_like_a_unit(header):
    assert split_unit(header) == (header, None)


@pytest.mark.parametrize("name", ["urine creatinine", "creatinine clearance", "HbA1c change", "gestational age"])
def test_other_words_make_another_variable(name):
    assert analyte_within(name) is None


def test_omops_codes_for_the_dictionarys_units(public_data):
    folder = public_data / "synthea-omop"
    concepts = pd.read_csv(folder / "CONCEPT.csv", dtype=str).rename(columns=str.lower)
    code_of = concepts.set_index("concept_id")["concept_code"]
    results = pd.read_csv(folder / "MEASUREMENT.csv.gz", dtype=str).rename(columns=str.lower)
    pairs = results[["measurement_concept_id", "unit_concept_id"]].drop_duplicates().apply(lambda ids: ids.map(code_of))
    known = [(code, unit) for code, unit in pairs.dropna().to_numpy() if find_analyte(code)]
    assert len(known) > 40
    assert [(code, unit) for code, unit in known if not find_analyte(code).converts_from(unit)] == []
    amounts = code_of[code_of.str.fullmatch(r"(10\*-?\d+\.)?([a-z]*(g|mol|eq)|\[i?U\]|\{cells\})/[dmu]?L", na=False)]
    assert [unit for unit in amounts if not is_unit(unit)] == []


def test_no_code_has_two_analytes():
    codes = [code for analyte in analytes().values() for code in analyte.loinc]
    assert len(codes) == len(set(codes))
