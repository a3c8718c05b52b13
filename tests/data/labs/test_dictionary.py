from collections import Counter

import pytest

from hoofbeat.data.labs.dictionary import analytes, find_analyte, meanings
from hoofbeat.data.names import name_key


def test_every_entry_is_whole():
    assert len(analytes()) >= 80
    for analyte in analytes().values():
        for code in analyte.loinc:
            body, check = code.split("-")
            luhn = sum(sum(divmod(int(digit) * (2 - place % 2), 10)) for place, digit in enumerate(reversed(body)))
            assert -luhn % 10 == int(check), code
        for unit in analyte.usual_units:
            low, high = analyte.limits_in(unit)
            assert low < high, analyte.name


def test_no_certain_name_has_a_second_meaning():
    certain = Counter(
        key for one in analytes().values() for key in set(map(name_key, (one.name, *one.loinc, *one.aliases)))
    )
    assert [key for key, count in certain.items() if count > 1 or meanings(key)] == []


@pytest.mark.parametrize("name", ["PCT", "CA", "ca", "PCR", "neutrophils"])
def test_ambiguous_names_are_not_guessed(name):
    assert find_analyte(name) is None
    assert meanings(name)


def test_a_unit_settles_an_ambiguous_name():
    assert find_analyte("PCT", ["%"]).name == "plateletcrit"
    assert find_analyte("PCT", ["%", "ng/mL"]) is None


def test_the_sjogren_panel_is_known():
    units = {"UA": "umol/L", "TP": "g/L", "P": "mmol/L", "ADA": "U/L", "C4": "g/L"}
    for name in ["Crea", "GGT", "apoAI", "ALT", "Glu", "DBIL", "Cl−", "GLO", "ALP", "eGFR", "HDL-C", *units]:
        assert find_analyte(name, [units.get(name, "")]), name
