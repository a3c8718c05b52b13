from types import SimpleNamespace

import pytest

from hoofbeat.report.written.inputs import reading_rules
from tests.data.extracts.studies import read, table


@pytest.mark.parametrize(
    ("header", "limit"),
    [("bilirubin (mg/dL)", "over 99.39"), ("bilirubin", "over 1700 is")],  # 1700 µmol/L at 584.66 g/mol
)
def test_printed_limits_are_in_the_unit_that_the_header_declares(tmp_path, header, limit):
    rules = read(tmp_path, a=table(**{header: [0.4, 1.1, 2.5, 7.2]}))[1]
    (printed,) = reading_rules(SimpleNamespace(rules=rules))
    assert limit in printed.frame.set_index("Variable")["Rule"][header]
