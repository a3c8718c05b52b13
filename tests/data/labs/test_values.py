import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hoofbeat.data.labs.values import parse_value


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<10 IU/mL", (10, "<", "IU/mL")),
        ("< 0.001", (0.001, "<", None)),
        ("≥100", (100, ">", None)),
        ("> 89", (89, ">", None)),
        ("90+", (90, ">", None)),
        ("<1:40", (40, "<", None)),
        ("4mg/dL", (4, None, "mg/dL")),
        ("42%", (42, None, "%")),
        ("7.5 10^9/L", (7.5, None, "10^9/L")),
        ("7.5 ×10⁹/L", (7.5, None, "×10^9/L")),
        ("12.5 H", (12.5, None, None)),
        ("12.5↑", (12.5, None, None)),
        ("−3,5", (-3.5, None, None)),
        ("１２.５", (12.5, None, None)),
        ("1.234,5", (1234.5, None, None)),
        ("1,234.5", (1234.5, None, None)),
        ("0,125", (0.125, None, None)),
        ("1'234", (1234, None, None)),
        ("2.5E-3", (0.0025, None, None)),
    ],
)
def test_results(text, expected):
    assert parse_value(text) == expected


@pytest.mark.parametrize(
    "text",
    ["1,234", "2+", "2a", "120/80", "3-5", "12 34", "2018-07-21", "21.07.2018", "08:30", "inf", "1e999", "ca. 5"],
)
def test_what_could_be_misread_is_not_read(text):
    assert parse_value(text) is None


@given(
    st.decimals(0, 99_999, places=2),
    st.sampled_from([None, "<", ">"]),
    st.sampled_from([None, "mg/dL", "umol/L", "%", "U/L"]),
    st.sampled_from(["", " ", "\u00a0"]),
    st.sampled_from([("", "."), ("", ","), (",", "."), (".", ","), (" ", ",")]),
)
def test_any_printed_result_reads_back(number, sign, unit, space, marks):
    digits = f"{number:,.2f}".translate({ord(","): marks[0], ord("."): marks[1]})
    assert parse_value(f" {sign or ''}{space}{digits}{space}{unit or ''} ") == (float(number), sign, unit)


@given(st.text() | st.text("0123456789.,<>+-: eE'%/gL", max_size=12))
def test_any_text_gives_a_finite_number_or_nothing(text):
    value = parse_value(text)
    assert value is None or math.isfinite(value.number)


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_plain_numbers_agree_with_python(number):
    assert parse_value(repr(number)).number == number


def test_a_titre_with_a_slash():
    assert (parse_value("<1/160"), parse_value("1/2")) == ((160, "<", None), None)
