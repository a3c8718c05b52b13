"""Reads the people: one number for each, in the order of their IDs, whatever the order of the rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from hoofbeat.cohort import Account, Note
from hoofbeat.data.labs.values import is_blank, parse_value
from hoofbeat.data.names import tidy
from hoofbeat.data.records.formats.mappings import LeftOut, TableMapping
from hoofbeat.data.records.loading.accounts import account_for, where_found
from hoofbeat.data.records.loading.population import MASKED_AGES, Population, sex_label
from hoofbeat.data.records.loading.times import Clock
from hoofbeat.data.records.rules import Eligibility
from hoofbeat.data.records.sql.database import DAY, YEAR, Database, one_row, register
from hoofbeat.data.records.sql.files import reading
from hoofbeat.data.records.sql.raw_table import NO_COLUMN
from hoofbeat.errors import InputError, counted
from hoofbeat.study.schema import RecordsStudy

MOST_LABELS = 1000
FILTERED_OUT, FAULTY = -1, -2
"""The numbers of those who are in the people's table but not in the population."""
_TEXTS = ("patient", "owner", "sex", "site", "age")
_DATES = ("birth", "death", "start", "end")
_LONGEST_LAPSE = 31 * DAY
"""Periods of observation no further apart than this count as one."""


def load_people(
    database: Database, mapping: TableMapping, study: RecordsStudy, eligibility: Eligibility, clock: Clock
) -> tuple[Population, Account, list[Note]]:
    """Leaves the tables `people` (person, patient, birth), `people_left_out` (person, patient) and `people_rows`.

    A person may have several rows, such as one for each period. Where the people are stays, `owner` is who had each.
    """
    stated = set(mapping.files[0].fields)
    selects = [_select(mapping, number, clock) for number in range(len(mapping.files))]
    with reading(mapping.paths):
        database.execute(f"CREATE TABLE people_rows AS {' UNION ALL '.join(selects)}")
    for name in _DATES:
        clock.read_other_dates("people_rows", name, mapping)
    sexes, sex_table = _labels(database, "sex", lambda texts: [sex_label(text) for text in texts])
    sites, site_table = _labels(database, "site", lambda texts: _site_labels(texts, study))
    ages = _distinct(database, "age", limit=100 * MOST_LABELS)
    years = pd.DataFrame({"text": ages, "number": [_years(text) for text in ages]})
    database.execute(f"""
        CREATE VIEW people_read AS
        SELECT people_rows.* REPLACE (sexes.number AS sex, sites.number AS site, ages.number AS age),
            coalesce(birth_text, death_text, start_text, end_text) IS NOT NULL
                OR coalesce(death < birth - {YEAR:.0f}, false) AS misdated
        FROM people_rows
        LEFT JOIN {sex_table} AS sexes ON sex = sexes.text LEFT JOIN {site_table} AS sites ON site = sites.text
        LEFT JOIN {register(database, years.astype({"text": "string", "number": float}))} AS ages ON age = ages.text""")
    database.execute("""
        CREATE TABLE persons AS
        SELECT patient, min(sex) AS sex, min(site) AS site, min(age) AS age, min(birth) AS birth, min(death) AS death,
            min(owner) AS owner, min(start) AS start, CASE WHEN count("end") = count(*) THEN max("end") END AS "end",
            count(*) > 1 AS repeated, min(site) < max(site) AS two_sites, bool_or(misdated) AS misdated,
            coalesce(min(sex) < max(sex) OR min(birth) < max(birth) OR min(owner) < max(owner), false) AS conflicting
        FROM people_read WHERE patient IS NOT NULL AND left_out IS NULL GROUP BY patient""")
    _refuse_two_sites(database, mapping)
    sound = "NOT misdated AND NOT conflicting" + " AND site IS NOT NULL" * ("site" in stated)
    database.execute(f"""
        CREATE TABLE people AS
        SELECT (row_number() OVER (ORDER BY strlen(patient), patient) - 1)::INTEGER AS person, *
        FROM persons WHERE {sound};
        CREATE TABLE people_left_out AS
        SELECT {FAULTY} AS person, patient FROM persons WHERE NOT ({sound})
        UNION ALL SELECT DISTINCT {FILTERED_OUT}, patient
        FROM (FROM people_rows WHERE left_out IS NOT NULL) ANTI JOIN persons USING (patient)""")
    account, notes = _account(database, mapping, study.data.max_bad_records)
    database.execute("DROP TABLE persons")

    found = database.execute('SELECT person, sex, site, age, birth, death, start, "end" FROM people').to_arrow_table()
    if not len(found):
        raise InputError(f"{mapping.paths[0]} holds no people.")

    def column(name: str, blank: float = np.nan, kind: Any = float) -> np.ndarray:
        values = np.empty(len(found), dtype=kind)
        values[found["person"].to_numpy()] = found[name].cast("float64").fill_null(blank).to_numpy()
        return values

    own_clock = bool(study.data.elapsed) and "start" not in stated
    people = Population(
        site=pd.Categorical.from_codes(column("site", 0, np.int16), sites or ["all"]),
        sex=pd.Categorical.from_codes(column("sex", -1, np.int16), pd.Index(sexes, dtype="str")),
        birth=column("birth"),
        stated_age=column("age"),
        death=column("death"),
        start=column("start", 0 if own_clock else np.nan),
        end=column("end"),
        start_is_stated=own_clock or "start" in stated,
        breaks=_breaks(database),
        diagnosed=np.full(len(found), np.nan),
        eligibility=eligibility,
    )
    return people, account, notes


def _select(mapping: TableMapping, number: int, clock: Clock) -> str:
    file = mapping.files[number]
    texts = [f"{file.fields.get(name, NO_COLUMN).id} AS {name}" for name in _TEXTS]
    dates = {name: file.fields.get(name, NO_COLUMN) for name in _DATES}
    return clock.select([*mapping.place_columns(number), *texts], dates, file.raw.relation)


def _years(age: str) -> float:
    return MASKED_AGES[0] if age.replace(" ", "") in ("89+", "90+") else (parse_value(age) or [np.nan])[0]


def _distinct(database: Database, name: str, limit: int) -> list[str]:
    query = f"SELECT DISTINCT {name} FROM people_rows WHERE {name} IS NOT NULL AND left_out IS NULL LIMIT {limit + 1}"
    texts = [text for (text,) in database.execute(query).fetchall()]
    if len(texts) > limit:
        raise InputError(f"The people's {name} has over {limit:,} different values. Check which column it names.")
    return sorted(text for text in texts if not is_blank(text))


def _labels(database: Database, name: str, label: Callable[[list[str]], list[str]]) -> tuple[list[str], str]:
    """A column's labels in order, and a table of each text's position among them."""
    texts = _distinct(database, name, MOST_LABELS)
    numbers, labels = pd.factorize(pd.Series(label(texts), dtype="string"), sort=True)
    return list(labels), register(
        database, pd.DataFrame({"text": pd.array(texts, "string"), "number": numbers.astype("i2")})
    )


def _site_labels(texts: list[str], study: RecordsStudy) -> list[str]:
    """Spellings that differ only in letter case are one site, named as the study names it."""
    named = {tidy(text).casefold(): tidy(text) for text in [*reversed(texts), *study.untrained_sites]}
    return [named[tidy(text).casefold()] for text in texts]


def _of_persons(condition: str) -> str:
    return f"patient IN (SELECT patient FROM persons WHERE {condition})"


def _refuse_two_sites(database: Database, mapping: TableMapping) -> None:
    (moved,) = one_row(database, "SELECT count(*) FROM persons WHERE two_sites")
    if moved:
        raise InputError(
            f"The people table gives more than one site to {counted(moved, 'person', 'people')} "
            f"({where_found(database, 'people_read', mapping, _of_persons('two_sites'))}). Give each person one site. "
            "If sites number their own patients, put the site into the ID, here and in every source."
        )


def _account(database: Database, mapping: TableMapping, limit: float) -> tuple[Account, list[Note]]:
    traits = "sex, birth or `person`" if "owner" in mapping.files[0].fields else "sex or birth"
    faults = {
        "it has no ID": ("patient IS NULL", "Check the `patient` column."),
        "its person has an unreadable or impossible date": (_of_persons("misdated"), "Correct or empty the date."),
        f"its person's rows disagree about {traits}": (_of_persons("conflicting"), "Check the `patient` column."),
    }
    if "site" in mapping.files[0].fields:
        faults["its person has no site"] = (_of_persons("site IS NULL"), "Fill in the site.")
    reasons = [*mapping.reasons, *(LeftOut(reason, *rest) for reason, rest in faults.items())]
    used = "(FROM people_rows SEMI JOIN people USING (patient) WHERE left_out IS NULL)"
    return account_for(database, "people", mapping, "people_rows", used, reasons, limit)


def _breaks(database: Database) -> pd.DataFrame:
    return database.execute(f"""
        SELECT person, max(coalesce(period."end", 1e15)) OVER earlier AS "left", period.start AS back
        FROM people_rows AS period JOIN people USING (patient)
        WHERE repeated AND period.start IS NOT NULL AND left_out IS NULL
        WINDOW earlier AS (PARTITION BY person ORDER BY period.start ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
        QUALIFY back - "left" > {_LONGEST_LAPSE} ORDER BY person, back""").df()
