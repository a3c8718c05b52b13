from pathlib import Path

import pytest

from hoofbeat.cli.check import check
from hoofbeat.cli.predict import predict
from hoofbeat.errors import InputError
from tests.data.records.studies import PEOPLE, source, write_study

DESIGN = {"cases": {"of": {"dx": "253.0"}}, "controls": {}}
EVENTS = {"dx": source("dx", join={"path": "stays.csv", "on": "stay"}), "drugs": source("drugs*.csv")}
FILES = ("people.csv", "dx/2018.csv", "stays.csv", "drugs1.csv", "cdm/person.csv", "bulk/Patient.ndjson")


@pytest.mark.parametrize(
    ("keys", "out"),
    [
        *(({"people": PEOPLE, "events": EVENTS}, name) for name in FILES[:4]),
        ({"omop": "cdm"}, "cdm/person.csv"),
        ({"fhir": "bulk"}, "bulk/../bulk/Patient.ndjson"),
    ],
)
def test_no_command_writes_over_a_file_that_the_study_reads(keys, out):
    write_study(dict.fromkeys(FILES, "precious"), **DESIGN, **keys)
    with pytest.raises(InputError, match="overwritten"):
        check(Path("study.yaml"), Path(out))
    with pytest.raises(InputError, match="overwritten"):
        predict(Path("study.yaml"), Path(out), as_of="2020-01-01")
    assert Path(out).read_text() == "precious\n"
