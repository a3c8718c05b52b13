"""Lab results in long form: harmonised as an extract's are, then summarised over each person's window."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from hoofbeat.cohort import Note
from hoofbeat.data.cells import filled_texts
from hoofbeat.data.harmonising.columns import entry_for
from hoofbeat.data.harmonising.number_column import NumberColumn
from hoofbeat.data.names import name_key
from hoofbeat.data.problems import refuse
from hoofbeat.data.reading.decimals import with_decimal_points
from hoofbeat.data.reading.grid import Grid
from hoofbeat.data.records.features.lab_findings import LabFindings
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


class LabResults:
    def __init__(self, index_times: IndexTimes, name: str, rules: EventRules, development: int) -> None:
        """With no features in `rules` yet, the results of the first `development` rows decide the tests and units."""
        records, self.name, self.lookback = index_times.records, name, rules.sources[name]
        self.database, self.mapping = records.database, records.sources[name].mapping
        codes = records.sources[name].codes
        self.codes = codes.assign(
            declared=pd.array([self._declared_unit(code) for code in codes["code"]], dtype="string")
        )
        wanted = records.listed(name, self.lookback.codes or "*") & ~records.case_defining(name, rules)

        if rules.features is None:
            self.seen = self._seen(index_times, wanted, development)
            self.rules = draft_lab_rules(name, self.seen, self.mapping.lookback, records.study)
        else:
            self.rules = {key: rule for key, rule in rules.labs.items() if key == lab_name(name, rule.name)}
        self.tests = list(self.rules.values())
        self.codes["test"] = tests_of(self.codes, self.mapping.lookback, self.tests)
        findings = LabFindings(index_times, name, self.tests)
        self.table = self._summarise(self._harmonise(index_times, wanted & (self.codes["test"] >= 0), findings))
        self.notes = findings.notes()
        self.left_out: set[int] = set()
        if rules.features is None:
            self._judge(findings, records.study)
        else:
            refuse(list(findings.mostly_unusable().values()))

    def find_features(self, rows: int) -> list[Feature]:
        """A test is named by a code that the data has for it, and labelled with its analyte."""
        query = f"SELECT test, count(change) > 0 FROM {self.table} WHERE cohort_row < {rows} GROUP BY test"
        seen, found = self.codes[self.codes["code"].isin(self.seen["code"])], []
        for test, changes in self.database.execute(query).fetchall():
            if test in self.left_out:
                continue
            rule, written = self.tests[test], seen[seen["test"] == test].iloc[0]
            label = rule.label or rule.analyte or written["label"]
            found += [
                Feature(
                    name=f"{self.name}:{written['code']}:{summary}",
                    summary=summary,
                    source=self.name,
                    key=rule.name,
                    unit=None if summary == "change" else rule.unit,
                    label=label if label and label.casefold() != written["code"].casefold() else None,
                )
                for summary in LAB_SUMMARIES
                if summary in (self.lookback.features or ()) and (changes or summary != "change")
            ]
        return sorted(found, key=lambda feature: str(feature.key))

    def summaries(self, features: Sequence[Feature], first: int, last: int) -> dict[str, np.ndarray]:
        found = self.database.execute(f"FROM {self.table} WHERE cohort_row >= {first} AND cohort_row < {last}").df()
        rows_of, number = found.groupby("test").indices, {rule.name: at for at, rule in enumerate(self.tests)}
        columns = {}
        for feature in features:
            if feature.source == self.name:
                rows = rows_of.get(number[str(feature.key)], [])
                columns[feature.name] = np.full(last - first, np.nan)
                columns[feature.name][found["cohort_row"].to_numpy()[rows] - first] = found[feature.summary].to_numpy()[
                    rows
                ]
        return columns

    def _judge(self, findings: LabFindings, study: RecordsStudy) -> None:
        """One bad test among hundreds stops the run only if the study asks for it. Any other is left out."""
        problems, lookback = findings.undeclared_units(), self.lookback
        asked_for = set(map(name_key, [*study.data.variables, *lookback.units, *lookback.rename.values()]))
        for (test, site), problem in findings.mostly_unusable().items():
            if lookback.codes or asked_for.intersection(self.tests[test].aliases):
                problems.append(problem)
            elif site not in (*study.external, *study.gate.sites) and test not in self.left_out:
                self.left_out.add(test)
                text = f"Left out, since over {study.data.max_unusable:.0%} of its results at a site are unusable."
                self.notes.append(Note(text, "warning", variable=lab_name(self.name, self.tests[test].name)))
        refuse(problems)

    def _declared_unit(self, code: str) -> str | None:
        lookback = self.mapping.lookback
        name = lookback.rename.get(code, code)
        key = entry_for(lookback.units, [code, name], NamedVariable(name).spellings() if lookback.units else ())
        return lookback.units[key] if key else None

    def _window(self, index_times: IndexTimes, wanted: np.ndarray) -> str:
        chosen = self.codes[wanted].filter(["code", "declared", "test"])
        return f"{index_times.window(self.name, self.lookback, chosen)} AND value IS NOT NULL"

    def _seen(self, index_times: IndexTimes, wanted: np.ndarray, development: int) -> pd.DataFrame:
        """How many of the development results have each code, unit and text. Of free text, the commonest is enough."""
        counted = self.database.execute(
            "FROM (SELECT code, coalesce(unit, declared) AS unit, count(*) AS results, "
            "CASE WHEN TRY_CAST(replace(value, ',', '.') AS DOUBLE) IS NULL THEN value END AS text "
            f"FROM {self._window(index_times, wanted)} AND cohort_row < {development} GROUP BY ALL) "
            f"QUALIFY row_number() OVER (PARTITION BY code ORDER BY results DESC, unit, text) <= {_MOST_TEXTS}"
        ).df()
        return counted.astype({"code": object}).merge(self.codes[["code", "analyte"]], on="code")

    def _harmonise(self, index_times: IndexTimes, wanted: np.ndarray, findings: LabFindings) -> str:
        raw, table = new_name("raw"), new_name("results")
        self.database.execute(f"""
            CREATE TABLE {raw} AS SELECT test, cohort_row, time, value, coalesce(unit, declared) AS unit, file, "row"
            FROM {self._window(index_times, wanted)} ORDER BY test;
            CREATE TABLE {table} (cohort_row INTEGER, test INTEGER, time BIGINT, value DOUBLE)""")
        for start in range(0, one_row(self.database, f"SELECT count(*) FROM {raw}")[0], _RESULTS_PER_BATCH):
            query = f"FROM {raw} WHERE rowid >= {start} AND rowid < {start + _RESULTS_PER_BATCH}"
            batch = self._with_points(self.database.execute(query).to_arrow_table()).to_pandas()
            values = np.full(len(batch), np.nan)
            for test, rows in batch.groupby("test").indices.items():
                results = batch.iloc[rows]
                column = NumberColumn(results["value"], self.tests[test], None, filled_texts(results["unit"]))
                values[rows] = column.values
                findings.add(test, results, column)
            name = register(
                self.database, batch[["cohort_row", "test", "time"]].assign(value=values)[~np.isnan(values)]
            )
            self.database.execute(f"INSERT INTO {table} FROM {name}").unregister(name)
        return table

    def _with_points(self, batch: pa.Table) -> pa.Table:
        """A file that was streamed still has its decimal commas."""
        cells = pa.table({"value": batch["value"].cast(pa.large_string())})
        extract = Extract(path=self.mapping.paths[0], decimal=self.mapping.decimal)
        converted = with_decimal_points(cells, Grid(cells, batch["row"].to_numpy()), extract)
        return batch.drop_columns("value").append_column("value", converted["value"])

    def _summarise(self, results: str) -> str:
        """Several results at one time count as their median, so that the order of the rows cannot matter."""
        table = new_name("summaries")
        self.database.execute(f"""
            CREATE TABLE {table} AS
            WITH extremes AS (
                SELECT cohort_row, test, min(value) AS lowest, max(value) AS highest,
                    min(time) AS earliest, max(time) AS latest
                FROM {results} GROUP BY ALL),
            ends AS (
                SELECT cohort_row, test, lowest, highest, median(value) FILTER (time = latest) AS "last",
                    median(value) FILTER (time < latest) AS "first"
                FROM {results} JOIN extremes USING (cohort_row, test) WHERE time IN (earliest, latest) GROUP BY ALL)
            SELECT * EXCLUDE ("first"), ("last" - "first") / nullif(abs("first"), 0) AS change
            FROM ends ORDER BY cohort_row""")
        return table
