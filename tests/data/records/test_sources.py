"""Files as they really come, and what is said about their faults."""

import pandas as pd
import pytest

from hoofbeat.data.records.cohort import build_cohort
from hoofbeat.data.records.sql import files as files_module
from hoofbeat.errors import InputError
from tests.data.records.studies import PEOPLE, source, table_of, write_study

PEOPLE_TEXT = "id,born,sex \n 007,1970-03-13,F \n 7,1971-03-04,F \n 8,1980-01-20,M"
RECORDS = "id,day,code \n 007,2018-03-04,0117 \n 7,2018-04-03,117 \n 8,2018-03-30,250.00 \n 8,2019-02-25,253.0"


def build(records=RECORDS, people=PEOPLE_TEXT, name="dx.csv", keys=None, files=None, people_keys=None, **design):
    events = {"dx": source(name, system="icd9cm", levels="code", features="count") | (keys or {})}
    design = {
        "people": PEOPLE | (people_keys or {}),
        "events": events,
        "cases": {"of": {"dx": "253.0"}},
        "index": "2019-01-01",
        "horizon": "1y",
    } | design
    return build_cohort(
        write_study({"people.csv": people} | ({name: records} if records is not None else {}) | (files or {}), **design)
    )[0]


def held(cohort):
    table = table_of(cohort).drop(columns=["age", "sex"], errors="ignore")
    return {
        patient: {name: value for name, value in row.dropna().items() if value} for patient, row in table.iterrows()
    }


CLEAN = {"7": {"dx:117:count": 1}, "8": {"dx:250.00:count": 1}, "007": {"dx:0117:count": 1}}


@pytest.fixture(params=["read whole", "streamed"])
def either_reader(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(files_module, "LARGEST_READ_WHOLE", 0)


@pytest.mark.usefixtures("either_reader")
@pytest.mark.parametrize(
    "records",
    [
        RECORDS,
        """ID; Day ;Code
        007;04/03/2018; 0117
        7.0;03/04/2018;117
        8;30/03/2018;250.00
        8;25/02/2019 10:30;253.0
        8;25/02/2018;NA""",
        "id\tday\tcode \n 007\t20180304\t0117 \n 7\t43193\t117 \n 8\t30MAR2018\t250.00 \n"
        "8\t2019-02-25T10:00:00+02:00\t2530",
    ],
)
def test_ids_and_codes_stay_text_and_dates_are_read_however_they_are_written(records):
    cohort = build(records)
    assert held(cohort) == CLEAN
    assert cohort.outcome.tolist() == [0, 1, 0]


@pytest.mark.usefixtures("either_reader")
def test_bad_rows_are_counted_and_shown_by_number_and_too_many_stop_the_run():
    records = RECORDS + "\n 8,31/11/2018,401.9 \n 8,,401.9 \n 8,1900-01-01,401.9 \n SECRET,2018-01-01,401.9"
    with pytest.raises(
        InputError, match=r"(?s)50.0% of the rows of dx.*row 9 of dx.csv.*rows 6, 7, 8.*max_bad_records"
    ) as error:
        build(records)
    assert "SECRET" not in str(error.value)
    cohort = build(records, max_bad_records=0.5)
    assert held(cohort) == CLEAN
    assert [(note.count, note.where) for note in cohort.notes[:2]] == [
        (1, "row 9 of dx.csv"),
        (3, "rows 6, 7, 8 of dx.csv"),
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"keys": {"date": "days"}}, "dx.csv has no column 'days'. Did you mean 'day'"),
        ({"keys": {"path": "absent.csv"}}, "no file at .*absent.csv"),
        ({"records": "id,day,code \n 8,03/04/2019,253.0"}, "dates: day_first"),
        ({"cases": {"of": {"dx": "253"}}}, r"no cases.*write 253\*"),
        ({"cases": {"of": {"dxs": "253.0"}}}, "Did you mean 'dx'"),
        ({"index": "2020-01-01", "include": {"sex": "M"}}, "No one is left.*Not yet diagnosed: 0"),
        ({"include": {"creatinine": {"min": 1}}}, "include.creatinine"),
        ({"patient": "id"}, "belongs to a study of extracts"),
        ({"people": "id,born,sex \n 8,25/03/70,F"}, "two digits"),
        ({"people": PEOPLE_TEXT + "\n 8,1990-01-01,M"}, "rows 4, 5.*disagree about sex or birth"),
        ({"records": "PAR1 SECRET", "name": "dx.parquet"}, "Cannot read .*dx.parquet. It is damaged"),
        ({"records": pd.DataFrame({"id": [7], "day": ["2019-02-01"], "code": "253.0"}), "name": "dx.parquet"}, "zeros"),
        ({"keys": {"join": {"path": "*.csv", "on": "id"}}}, "is 2 files"),
        ({"keys": {"system": None}, "cases": {"of": {"dx": "2530"}}}, "only by a dot"),
        (
            {"people_keys": {"death": "died"}, "people": "id,born,sex,died \n 8,1980-01-20,M,1900-01-01"},
            "impossible date",
        ),
        ({"records": RECORDS + "\n 7,2019-02-02,not 253.0"}, "among other text"),
        ({"keys": {"encoding": "ansi-ish"}}, "no known encoding"),
        ({"horizon": "2"}, "no length of time"),
        ({"controls": {}}, "either `controls`"),
        ({"keys": {"levels": 2}}, "no level '2'"),
    ],
)
def test_refusals_name_the_cause(change, message):
    with pytest.raises(InputError, match=message):
        build(**change)


def test_a_horizon_past_the_end_of_the_records_is_reported():
    assert not build(horizon="60d").notes
    (note,) = build(horizon="5y").notes
    assert (note.count, "end before the horizon" in note.text) == (2, True)


def test_a_streamed_file_that_cannot_be_read_is_refused_without_quoting_it(workspace, monkeypatch):
    monkeypatch.setattr(files_module, "LARGEST_READ_WHOLE", 0)
    (workspace / "dx.csv").write_bytes(b"id,day,code,name\n8,2019-02-25,253.0,SECRET M\xfcller\n")
    with pytest.raises(InputError, match="encoding: latin-1") as error:
        build(None)
    assert "SECRET" not in str(error.value)
    assert build(None, keys={"encoding": "latin-1"}).outcome.sum() == 1


def test_names_and_codes_that_look_like_sql_stay_text():
    column, code = "co\"de'; --", "x'); DROP TABLE people; --"
    records = pd.DataFrame({"id": ["8", "7"], "day": ["2019-02-01", "2018-01-01"], column: ["it's", code]})
    cohort = build(
        records, name="o'clock [1].parquet", keys={"code": column, "system": None}, cases={"of": {"dx": "it's"}}
    )
    assert held(cohort)["7"] == {f"dx:{code}:count": 1}


def test_parquet_keeps_the_local_day_and_warns_of_codes_stored_as_numbers():
    days = pd.to_datetime(["2019-01-01 00:30", "2018-12-31 23:30", "2019-02-01 00:00"]).tz_localize("Europe/Rome")
    records = pd.DataFrame({"id": [7.0, 7.0, 8.0], "day": days, "code": [4019, 4280, 2530]})
    cohort = build(records, PEOPLE_TEXT.replace("007", "9"), name="dx.parquet")
    assert held(cohort)["7"] == {"dx:4280:count": 1}
    assert any("stores the codes in 'code' as numbers" in note.text for note in cohort.notes)


def test_a_workbook_warns_of_codes_stored_as_numbers_and_says_what_was_skipped():
    records = pd.DataFrame(
        [["Discharges"], [], ["id", "day", "code"], ["7", "2018-01-01", 42], ["8", "2019-02-01", 2530]]
    )
    records.to_excel("dx.xlsx", index=False, header=False)
    cohort = build(None, name="dx.xlsx")
    assert any("stores the codes in 'code' as numbers" in note.text for note in cohort.notes)
    assert cohort.accounts[1].left_out["a title or other line above the header"] == 1


@pytest.mark.parametrize(
    ("system", "listed", "written"),
    [
        ("icd9proc", "87.03", "8703"),
        ("icd9proc", "870*", "87.03"),
        ("icd10", "E22.0", "e220†"),
        ("icd10", "E22", "E22.-"),
    ],
)
def test_a_listed_code_is_found_however_its_system_allows_it_to_be_written(system, listed, written):
    cohort = build(f"id,day,code \n 8,2019-02-01,{written}", keys={"system": system}, cases={"of": {"dx": listed}})
    assert cohort.outcome.tolist() == [0, 1, 0]


def test_the_horizons_last_day_counts_whole():
    later = "\n 7,2020-01-01 10:00,253.0 \n 007,2020-01-02 00:00,253.0"
    assert build(RECORDS + later).outcome.tolist() == [1, 1, 0]


def test_case_defining_codes_go_from_a_file_listed_twice_and_from_a_source_of_unknown_system():
    files = {"drugs.csv": "id,day,code \n 8,2019-03-01,H01CB02", "other.csv": "id,day,code \n 007,2018-01-01,2530"}
    events = {name: source(f"{name}.csv", features="count") for name in ("dx", "drugs", "other")}
    cohort = build(
        RECORDS + "\n 7,2018-01-01,253.0",
        files=files,
        events=events | {"again": source("dx.csv", features="count", levels="all", codes=["253*", "999"])},
        cases={"at_least": 2, "of": {"dx": "253.0", "drugs": "H01CB*"}},
        horizon="60d",
    )
    assert held(cohort)["7"] == {"dx:117:count": 1}
    assert held(cohort)["007"] == {"dx:0117:count": 1}
    absent, shared = (note.text for note in cohort.notes)
    assert "999, listed in `events.again.codes`" in absent
    assert shared.startswith("other has codes like those that define a case in dx")


def test_a_source_can_be_several_files_with_several_code_columns_and_borrow_its_dates():
    files = {
        "dx/2018.csv": "id,stay,main,second \n 007,1,0117, \n 7,2,,117",
        "dx/2019.csv": "id,stay,main,second \n 8,3,250.00, \n 8,4,401.9,253.0",
        "stays.csv": "stay,day \n 1,2018-03-04 \n 2,2018-03-04 \n 3,2018-03-04 \n 4,2019-02-25",
    }
    keys = {"path": "dx", "code": ["main", "second"], "join": {"path": "stays.csv", "on": "stay"}}
    assert held(build(None, keys=keys, files=files)) == CLEAN
    with pytest.raises(InputError, match="repeats 1 value of stay, as in row 6"):
        build(None, keys=keys, files={"stays.csv": files["stays.csv"] + "\n 4,2019-03-01"})


def test_history_starts_again_after_a_break_in_observation():
    periods = """id,born,sex,start,end
        007,1970,F,2010-01-01,2017-12-31
        007,1970,F,2018-01-01,
        7,1971,F,2010-01-01,2015-01-01
        7,1971,F,2018-06-01,2020-01-01
        8,1980,M,2010-01-01,2020-01-01
        9,1980,M,2010-01-01,2015-01-01
        9,1980,M,2019-06-01,2020-01-01
        10,1980,M,2010-01-01,2018-12-31"""
    design = {"people": PEOPLE | {"start": "start", "end": "end"}}

    def patients(**keys):
        study = write_study(
            {"people.csv": periods, "dx.csv": RECORDS},
            **design,
            events={"dx": source("dx.csv")},
            cases={"of": {"dx": "253.0"}},
            index="2019-01-01",
            horizon="1y",
            **keys,
        )
        return build_cohort(study)[0].rows["patient"].tolist()

    assert patients() == ["7", "8", "007"]
    assert patients(min_history="2y") == ["8", "007"]
    assert patients(include={"age": {"max": 47}}, exclude={"sex": "M"}) == ["7"]


def with_labs(labs, **keys):
    events = {
        "dx": source("dx.csv", features=[]),
        "labs": source("labs.csv", value="value", unit="unit") | keys.pop("keys", {}),
    }
    return build(files={"labs.csv": labs}, events=events, **keys)


@pytest.mark.usefixtures("either_reader")
def test_lab_results_are_harmonised_before_they_are_summarised():
    labs = """id;day;code;value;unit
        7;2018-01-01;CRP;4;mg/dL
        7;2018-02-01;1988-5;<10,5;MG/L
        7;2018-03-01;L17;60 mg/L;
        7;2018-04-01;CRP;haemolysed;mg/L
        7;2018-05-01;CRP;7;
        8;2018-05-01;CRP;-3;mg/L"""
    cohort = with_labs(labs, keys={"rename": {"L17": "CRP"}})
    summaries = {name.split(":")[-1]: value for name, value in held(cohort)["7"].items()}
    assert summaries == pytest.approx({"last": 60, "lowest": 10.5, "highest": 60, "change": 0.5})
    assert held(cohort)["8"] == {}
    assert {variable.unit for variable in cohort.variables if variable.name.endswith("last")} == {"mg/L"}
    assert sum(note.count for note in cohort.notes if "left missing" in note.text) == 3


@pytest.mark.parametrize(("code", "unit"), [("urea", "MG/DL"), ("3091-6", "MG/DL"), ("urea", "")])
def test_a_mass_of_urea_that_is_renamed_bun_must_say_what_is_weighed(code, unit):
    labs = f"""id,day,code,value,unit
        7,2018-01-01,{code},60,{unit}
        8,2018-01-01,{code},5,mmol/L
        007,2018-01-01,BUN,20,mg/dL"""

    def in_mg_of_nitrogen(**keys):
        keys |= {"features": "last", "rename": {code: "BUN"}}
        found = held(with_labs(labs, keys=keys, variables={"BUN": {"unit": "mg/dL"}}))
        return [value for person in ("7", "8", "007") for value in found[person].values()]

    with pytest.raises(InputError, match="weighed otherwise"):
        in_mg_of_nitrogen()
    assert in_mg_of_nitrogen(units={code: "mg{urea}/dL"}) == pytest.approx([28, 14, 20], rel=0.001)
    assert in_mg_of_nitrogen(units={code: "mg{BUN}/dL"}) == pytest.approx([60, 14, 20], rel=0.001)


@pytest.mark.usefixtures("either_reader")
def test_na_as_the_code_of_a_lab_result_is_sodium():
    labs = "id,day,code,value,unit \n 7,2018-01-01,NA,141,mmol/L \n 8,2018-01-01,NA,NA,NA \n 8,2018-01-01,NULL,4,NA"
    cohort = with_labs(labs, keys={"features": "last"})
    assert held(cohort) == {"7": {"labs:NA:last": 141}, "8": {}, "007": {}}
    assert cohort.variables[-1].label == "sodium"


@pytest.mark.usefixtures("either_reader")
@pytest.mark.parametrize("blank", ["NA", "NULL", "\\N", "#N/A", "?"])
def test_a_blank_code_is_no_code_whatever_the_size_of_the_file(blank):
    assert held(build(f"{RECORDS} \n 7,2018-01-01,{blank}")) == CLEAN


def test_a_unit_in_the_heading_of_the_results_serves_those_with_none():
    labs = "id,day,code,Result (mg/dL),unit \n 7,2018-01-01,CRP,4, \n 8,2018-01-01,CRP,4,mg/L"
    cohort = with_labs(labs, keys={"value": "Result (mg/dL)", "features": "last"}, variables={"CRP": {"unit": "mg/L"}})
    assert held(cohort) == {"7": {"labs:CRP:last": pytest.approx(40)}, "8": {"labs:CRP:last": 4}, "007": {}}


def test_a_date_with_no_time_of_day_is_not_before_a_landmark_on_that_day():
    files = {"stays.csv": "id,day \n 7,2018-04-02 14:00 \n 8,2018-03-30 09:00"}
    events = {"dx": source("dx.csv", features="count"), "stays": source("stays.csv", code=None, features=[])}
    cohort = build(files=files, events=events, index={"first": {"stays": "*"}, "landmark": "24h"})
    assert cohort.rows["date"].astype(str).tolist() == ["2018-04-03 14:00:00", "2018-03-31 09:00:00"]
    assert held(cohort) == {"7": {}, "8": {"dx:250.00:count": 1}}


def test_sites_that_differ_by_an_undeclared_unit_stop_the_run():
    people = "id,born,sex,site \n 007,1970,F,A \n" + "\n".join(f"{n},1970,F,{'AB'[n % 2]}" for n in range(40))
    labs = "id,day,code,value,unit \n" + "\n".join(
        f"{n},2018-01-01,creatinine,{(0.8 + n / 100) * (1, 88.4)[n % 2]:.2f},mg/dL" for n in range(38)
    )
    study = {"files": {"labs.csv": labs, "people.csv": people, "dx.csv": RECORDS}, "people": PEOPLE | {"site": "site"}}
    events = {"dx": source("dx.csv"), "labs": source("labs.csv", value="value", unit="unit")}
    with pytest.raises(InputError, match=r"Site B.*88\.4"):
        build_cohort(
            write_study(**study, events=events, cases={"of": {"dx": "253.0"}}, index="2019-01-01", horizon="1y")
        )
