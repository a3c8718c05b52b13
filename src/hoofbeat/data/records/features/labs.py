"""Lab results in long form: harmonised as an extract's are, then summarised over each person's window."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from hoofbeat.cohort import Account
from hoofbeat.data.harmonising.columns import entry_for
from hoofbeat.data.harmonising.stand_ins import require_what_is_weighed
from hoofbeat.data.labs.answers import ANSWER_CODES
from hoofbeat.data.labs.dictionary import GRAMS, find_analyte
from hoofbeat.data.labs.units import is_unit, weighed_in
from hoofbeat.data.names import name_key
from hoofbeat.data.problems import refuse
from hoofbeat.data.reading.decimals import with_decimal_points
from hoofbeat.data.records.codes.lists import in_list
from hoofbeat.data.records.features.lab_findings import LabFindings
from hoofbeat.data.records.features.lab_parts import parts, read_results
from hoofbeat.data.records.features.lab_rules import draft_lab_rules, tests_of
from hoofbeat.data.records.features.lookback import IndexTimes
from hoofbeat.data.records.rules import EventRules, Feature, lab_name
from hoofbeat.data.records.sql.database import new_name, one_row, register
from hoofbeat.data.variables import NamedVariable
from hoofbeat.study.extracts import Extract
from hoofbeat.study.schema import RecordsStudy
from hoofbeat.study.sources import LAB_SUMMARIES

_RESULTS_PER_BATCH = 1_000_000
_MOST_TEXTS = 500
_CODED = r"'^\[([\w.-]+)\] ?(.*?)( \((qualifier value|finding)\))?$'"
_ANSWER = " ".join(
    f"WHEN regexp_extract(value, {_CODED}, 1) IN {tuple(codes.split())} THEN '{word}'"
    for word, codes in ANSWER_CODES.items()
)
_VALUE = (
    f"CASE WHEN NOT starts_with(value, '[') OR NOT regexp_matches(value, {_CODED}) THEN value {_ANSWER} "
    f"ELSE coalesce(nullif(regexp_extract(value, {_CODED}, 2), ''), 'code ' || regexp_extract(value, {_CODED}, 1)) END"
)
"""SQL for a result's text. OMOP's and FHIR's readers write a coded answer as `[code] display`."""
_STATED = f"coalesce(regexp_replace(unit, '{GRAMS}', 'g{{' || weighed || '}}\\1'), unit, declared)"
"""SQL for a result's own unit, or else the study's. The study's also says what is weighed, as in `mg{urea}/dL`."""
_UNIT = (
    f"{_STATED} || CASE WHEN basis IS NULL OR regexp_matches({_STATED}, 'FEU|DDU', 'i') THEN '' ELSE ' ' || basis END"
)


class LabResults:
    def __init__(self, index_times: IndexTimes, name: str, rules: EventRules, development: int) -> None:
        """With no features in `rules` yet, the results of the first `development` rows decide the tests and units."""
        records, self.name, self.lookback = index_times.records, name, rules.sources[name]
        self.database, self.mapping = records.database, records.sources[name].mapping
        codes = records.sources[name].codes
        declared = [self._declared_unit(code) for code in codes["code"]]
        self.codes = codes.assign(
            declared=pd.array(declared, dtype="string"),
            weighed=pd.array([unit and weighed_in(unit) for unit in declared], dtype="string"),
            basis=pd.array(list(map(_basis, codes["code"], codes["analyte"])), dtype="string"),
        )
        wanted = records.listed(name, self.lookback.codes or "*") & ~records.case_defining(name, rules)

        if rules.features is None:
            self.seen = self._seen(index_times, wanted, development)
            self.rules = draft_lab_rules(name, self.seen, self.mapping.lookback, records.study)
        else:
            self.rules = {key: rule for key, rule in rules.labs.items() if key == lab_name(name, rule.name)}
        self.tests = list(self.rules.values())
        self.codes["test"] = tests_of(self.codes, self.mapping.lookback, self.tests)
        # A saved model that did not know the analyte has a unit with no basis.
        self.codes.loc[
            ~self.codes["test"].isin([at for at, rule in enumerate(self.tests) if rule.analyte]), "basis"
        ] = None
        self._check_stand_ins(index_times, wanted & (self.codes["test"] >= 0))
        self.series: list[tuple[int, str | None]] = [(test, None) for test in range(len(self.tests))]
        """What is summarised: each test's numbers, and then each part of a test."""
        self.series += [(test, part) for test, rule in enumerate(self.tests) for part in parts(rule)]
        findings = LabFindings(index_times, name, self.tests)
        self.table = self._summarise(self._harmonise(index_times, wanted & (self.codes["test"] >= 0), findings))
        self.left_out: set[int] = set()
        self.ignored: dict[int, list[str]] = {}
        """The tests that the study ignores, with the names that their features would have."""
        if rules.features is None:
            self._judge(findings, records.study)
        else:
            self._judge_for_model(findings, records.study)
        self.notes = findings.notes(self.left_out, self.ignored)
        self.account = self._account(index_times, wanted, findings, is_training=rules.features is None)

    def find_features(self, rows: int) -> list[Feature]:
        """A test is named by a code that the data has for it, and labelled with its analyte."""
        query = f"SELECT series, count(change) > 0 FROM {self.table} WHERE cohort_row < {rows} GROUP BY 1 ORDER BY 1"
        found = []
        for series, changes in self.database.execute(query).fetchall():
            test, part = self.series[series]
            if test in self.left_out:
                continue
            rule, written = self.tests[test], self.written.loc[test]
            label = rule.label or rule.analyte or written["label"]
            label = label if label and label.casefold() != written["code"].casefold() else None
            asked = [summary for summary in LAB_SUMMARIES if summary in (self.lookback.features or ())]
            summaries = [summary for summary in asked if changes or summary != "change"]
            if part and not rule.is_pressure:  # whether it is the last answer, and whether it was ever given
                summaries = [summary for summary in asked if summary in ("last", "highest")] or ["last"]
            unit = "mmHg" if part and rule.is_pressure else None if part else rule.unit
            found += [
                Feature(
                    name=f"{self.name}:{written['code']}{f'={part}' if part else ''}:{summary}",
                    summary=summary,
                    source=self.name,
                    key=rule.name,
                    part=part,
                    unit=None if summary == "change" else unit,
                    label=f"{label}: {part}" if label and part else label,
                )
                for summary in summaries
            ]
        return sorted(found, key=lambda feature: str(feature.key))

    @cached_property
    def written(self) -> pd.DataFrame:
        """For each test, the first code that the development rows have for it, and that code's label."""
        return self.codes[self.codes["code"].isin(self.seen["code"])].drop_duplicates("test").set_index("test")

    def summaries(self, features: Sequence[Feature], first: int, last: int) -> dict[str, np.ndarray]:
        found = self.database.execute(f"FROM {self.table} WHERE cohort_row >= {first} AND cohort_row < {last}").df()
        rows_of = found.groupby("series").indices
        number = {(self.tests[test].name, part): at for at, (test, part) in enumerate(self.series)}
        columns = {}
        for feature in features:
            if feature.source == self.name:
                rows = rows_of.get(number[str(feature.key), feature.part], [])
                columns[feature.name] = np.full(last - first, np.nan)
                columns[feature.name][found["cohort_row"].to_numpy()[rows] - first] = found[feature.summary].to_numpy()[
                    rows
                ]
        return columns

    def _judge(self, findings: LabFindings, study: RecordsStudy) -> None:
        """A bad test among hundreds stops the run if it is common or the study names it. Any other is left out."""
        lookback, problems = self.lookback, []
        for test, written in self.written.iterrows():
            stem = f"{self.name}:{written['code']}"
            names = [f"{stem}:{summary}" for summary in lookback.features or ()]
            if all(in_list(names, study.data.ignore, None)):
                self.ignored[test] = names
                continue
            if found := findings.unit_problems(test) or findings.losses(test, self._is_named(test, study), f"{stem}:*"):
                problems += found
            elif findings.is_mostly_unusable(test):
                self.left_out.add(test)
        refuse(problems)

    def _judge_for_model(self, findings: LabFindings, study: RecordsStudy) -> None:
        """An unknown test of plain numbers only gets a warning: an older model was trained with its words missing."""
        judged = [
            test
            for test, rule in enumerate(self.tests)
            if rule.analyte or rule.bare == "assumed" or parts(rule) or rule.limits != (None, None)
        ]
        refuse([problem for test in judged for problem in findings.losses(test, self._is_named(test, study))])

    def _is_named(self, test: int, study: RecordsStudy) -> bool:
        named = map(name_key, [*study.data.variables, *self.lookback.units, *self.lookback.rename.values()])
        return bool(self.lookback.codes or set(named).intersection(self.tests[test].aliases))

    def _account(
        self, index_times: IndexTimes, wanted: np.ndarray, findings: LabFindings, is_training: bool
    ) -> Account:
        window = index_times.window(self.name, self.lookback, self.codes[wanted].filter(["code", "test"]))
        counts = "count(*), count(*) FILTER (value IS NULL), count(value) FILTER (test < 0)"
        read, blank, unknown = one_row(self.database, f"SELECT {counts} FROM {window}")
        whose = "the development rows have no result of its test" if is_training else "the model does not use its test"
        left_out = {"it has no result": blank, whose: unknown, **findings.reasons}
        account = Account(self.name, read, int(findings.used.sum()), left_out, unit="result")
        return account.without(findings.used[list(self.left_out)].sum(), "too many results of its test are unusable")

    def _check_stand_ins(self, index_times: IndexTimes, wanted: np.ndarray) -> None:
        def units_of(code: str) -> Iterator[str | None]:  # a generator, since hardly any code needs the query
            window = self._window(index_times, wanted & (self.codes["code"] == code))
            query = f"SELECT DISTINCT unit FROM {window} ORDER BY 1"
            yield from (unit for (unit,) in self.database.execute(query).fetchall() if not unit or is_unit(unit))

        for code, analyte, test in self.codes.loc[wanted, ["code", "analyte", "test"]].itertuples(index=False):
            own = analyte if isinstance(analyte, str) else code
            require_what_is_weighed(own, self.tests[test], units_of(code), f"The source {self.name}", code)

    def _declared_unit(self, code: str) -> str | None:
        lookback = self.mapping.lookback
        name = lookback.rename.get(code, code)
        key = entry_for(lookback.units, [code, name], NamedVariable(name).spellings() if lookback.units else ())
        return lookback.units[key] if key else None

    def _window(self, index_times: IndexTimes, wanted: np.ndarray) -> str:
        chosen = self.codes[wanted].filter(["code", "declared", "weighed", "basis", "test"])
        window = index_times.window(self.name, self.lookback, chosen)
        return f"(SELECT * REPLACE ({_VALUE} AS value, {_UNIT} AS unit) FROM {window} AND value IS NOT NULL)"

    def _seen(self, index_times: IndexTimes, wanted: np.ndarray, development: int) -> pd.DataFrame:
        """How many of the development results have each code, unit and text. Of free text, the commonest is enough."""
        is_quantity = "TRY_CAST(replace(value, ',', '.') AS DOUBLE) NOT IN (0, 1)"
        counted = self.database.execute(
            "FROM (SELECT code, unit, text, count(*) AS results, "
            "count(DISTINCT cohort_row) FILTER (text IS NOT NULL) AS people "
            f"FROM (SELECT *, CASE WHEN {is_quantity} THEN NULL ELSE value END AS text "
            f"FROM {self._window(index_times, wanted)} WHERE cohort_row < {development}) GROUP BY ALL) "
            f"QUALIFY row_number() OVER (PARTITION BY code ORDER BY results DESC, unit, text) <= {_MOST_TEXTS}"
        ).df()
        return counted.astype({"code": object}).merge(self.codes[["code", "analyte"]], on="code")

    def _harmonise(self, index_times: IndexTimes, wanted: np.ndarray, findings: LabFindings) -> str:
        raw, table = new_name("raw"), new_name("results")
        self.database.execute(f"""
            CREATE TABLE {raw} AS SELECT test, cohort_row, time, value, unit, file, "row"
            FROM {self._window(index_times, wanted)} ORDER BY test;
            CREATE TABLE {table} (cohort_row INTEGER, series INTEGER, time BIGINT, value DOUBLE)""")
        number = {series: at for at, series in enumerate(self.series)}
        for start in range(0, one_row(self.database, f"SELECT count(*) FROM {raw}")[0], _RESULTS_PER_BATCH):
            query = f"FROM {raw} WHERE rowid >= {start} AND rowid < {start + _RESULTS_PER_BATCH}"
            batch = self._with_points(self.database.execute(query).to_arrow_table()).to_pandas()
            pieces = []
            for test, rows in batch.groupby("test").indices.items():
                results, rule = batch.iloc[rows], self.tests[test]
                reading = read_results(results["value"], results["unit"], rule)
                findings.add(test, results, reading)
                for part, values in zip((None, *parts(rule)), (reading.numbers.values, *reading.parts), strict=True):
                    is_read = ~np.isnan(values)
                    pieces.append((rows[is_read], np.full(is_read.sum(), number[test, part]), values[is_read]))
            rows, series, values = map(np.concatenate, zip(*pieces, strict=True))
            name = register(self.database, batch[["cohort_row", "time"]].iloc[rows].assign(series=series, value=values))
            self.database.execute(f"INSERT INTO {table} BY NAME FROM {name}").unregister(name)
        return table

    def _with_points(self, batch: pa.Table) -> pa.Table:
        """A file that was streamed still has its decimal commas."""
        cells = pa.table({"value": batch["value"].cast(pa.large_string())})
        extract = Extract(path=self.mapping.paths[0], decimal=self.mapping.decimal)
        converted = with_decimal_points(cells, batch["row"].to_numpy(), None, extract)
        return batch.drop_columns("value").append_column("value", converted["value"])

    def _summarise(self, results: str) -> str:
        """Several results at one time count as their median, so that the order of the rows cannot matter."""
        table = new_name("summaries")
        self.database.execute(f"""
            CREATE TABLE {table} AS
            WITH extremes AS (
                SELECT cohort_row, series, min(value) AS lowest, max(value) AS highest,
                    min(time) AS earliest, max(time) AS latest
                FROM {results} GROUP BY ALL),
            ends AS (
                SELECT cohort_row, series, lowest, highest, median(value) FILTER (time = latest) AS "last",
                    median(value) FILTER (time < latest) AS "first"
                FROM {results} JOIN extremes USING (cohort_row, series) WHERE time IN (earliest, latest) GROUP BY ALL)
            SELECT * EXCLUDE ("first"), ("last" - "first") / nullif(abs("first"), 0) AS change
            FROM ends ORDER BY cohort_row""")
        return table


def _basis(code: str, analyte_code: str | None) -> str | None:
    """What a LOINC code says that its results are a mass of, as with D-dimer in FEU."""
    loinc = analyte_code or code
    return dict(analyte.bases).get(loinc) if (analyte := find_analyte(loinc)) else None
