"""From a study of dated records to its cohort."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd

from hoofbeat.cohort import Cohort, Features, Note, Role, describe_rows
from hoofbeat.data.follow_up import without_lost
from hoofbeat.data.records.design.designs import Attrition, follow_everyone
from hoofbeat.data.records.design.dropped_cases import lost_diagnoses, refuse_dropped_cases, undescribed_cases
from hoofbeat.data.records.design.lots import kept_for_gate, with_other_stays
from hoofbeat.data.records.design.matched import match_cases
from hoofbeat.data.records.design.strata import estimate_strata
from hoofbeat.data.records.expectations import check_against_suite
from hoofbeat.data.records.features.leaks import check_leaks
from hoofbeat.data.records.features.table import FeatureTable
from hoofbeat.data.records.loading.accounts import followed_by
from hoofbeat.data.records.loading.code_checks import check_codes
from hoofbeat.data.records.loading.records import Records
from hoofbeat.data.records.opening import check_sources, open_records
from hoofbeat.data.records.rules import (
    HISTORY,
    OVER_89,
    SAMPLING_OFFSET,
    STRATUM,
    STRATUM_OFFSET,
    EventRules,
    stratum_of,
)
from hoofbeat.data.records.sql.database import YEAR, literal, making_room, one_row, release_memory
from hoofbeat.errors import InputError, suggest
from hoofbeat.study.schema import RecordsStudy

_DAY = timedelta(days=1)
_MOST_CODED_BEFORE_LOSSES = 400_000


@dataclass(frozen=True)
class StudyRows:
    """Who is in the study. Development rows come first, so that nothing about them depends on the other sites."""

    records: Records
    rows: pd.DataFrame
    development: int
    attrition: Attrition
    rules: EventRules

    @cached_property
    def described(self) -> pd.DataFrame:
        """As `Cohort.rows`, with those who were lost."""
        return _describe(self.records, self.rows)


def build_cohort(
    study: RecordsStudy,
    suite_path: Path | None = None,
    rules: EventRules | None = None,
    quick: bool = False,
    *,
    keep_lost: bool = False,
    with_named: bool = False,
) -> tuple[Cohort, EventRules]:
    """The study's cohort, and the rules that made its features.

    With a `suite_path`, each source is checked against that suite; for `quick`, see `check_expectations`. With a
    saved model's `rules`, the rows get that model's features, which were checked for leaks when it was trained.
    `with_named` then adds the study's own subgroups and baselines to the extras, and the rows' offsets.
    """
    with open_records(study) as records:
        notes = check_codes(records)
        if rules:
            check_sources(rules, records.mapping)
        chosen = choose_rows(records, weigh_by_site=with_named)
        table = _feature_table(chosen, rules or chosen.rules)
        extras = [_named_features(records, chosen), _offsets(records, chosen, table.rules)] if with_named else []
        cohort = _without_codes(chosen, table, extras)
        del chosen
        with making_room(records.database):
            cohort = _with_codes(cohort, table) if keep_lost else _followed(cohort, table, study)
            if not rules:
                notes += check_leaks(cohort, table.rules, study.data)
            if suite_path:
                notes += check_against_suite(records, cohort, suite_path, quick)
        return cohort.with_notes(*notes), table.rules


def cohorts_by_window(study: RecordsStudy, windows: Sequence[timedelta]) -> Iterator[Cohort]:
    """The same rows again for each window, which replaces that of every source that has one."""
    with open_records(study) as records:
        chosen = choose_rows(records)
        for window in windows:
            sources = {
                name: source.model_copy(update={"window": source.window and window})
                for name, source in chosen.rules.sources.items()
            }
            table = _feature_table(chosen, chosen.rules.model_copy(update={"sources": sources}))
            yield _followed(_without_codes(chosen, table), table, study)


def choose_rows(records: Records, weigh_by_site: bool = False) -> StudyRows:
    """With `weigh_by_site`, every site's controls are weighted as an external site's are."""
    study, people, rules = records.study, records.people, records.rules
    sites = people.site.categories
    for site in study.untrained_sites:
        if site not in sites:
            hint = suggest(site, sites) or f" The sites are {', '.join(sites[:20])}."
            raise InputError(f"The study names the site {site!r}, and no one in `people` is from there.{hint}")
    attrition = Attrition(people, np.ones(len(people), dtype=bool))
    attrition.step("People")
    lost = lost_diagnoses(records)
    if len(lost.persons):
        is_sound = ~np.isin(np.arange(len(people)), lost.persons)
        attrition.step("Without a faulty record of the diagnosis", is_sound, "a faulty record of the diagnosis")
    if records.has_stays and study.external:
        is_external = people.site.isin(study.external)
        is_known = is_external & with_other_stays(records, ~is_external)
        attrition.step("Without external stays of the other sites' patients", ~is_known, "also at another site")
    if study.data.controls:
        for_gate = kept_for_gate(records)
        rows = match_cases(records, study.data.controls, attrition, for_gate)
    else:
        rows = follow_everyone(records, attrition)
    attrition.notes += refuse_dropped_cases(records, lost, undescribed_cases(records, attrition))
    _note_masked_ages(rows, attrition)

    site = people.site[rows["person"].to_numpy()]
    rows = rows.assign(site=site, apart=site.isin(study.untrained_sites), weight=1.0, stratum=-1)
    rows = rows.sort_values("apart", kind="stable", ignore_index=True)
    if rows["apart"].all():
        left = pd.DataFrame(attrition.flow).groupby("step", sort=False)["rows"].sum()
        steps = "; ".join(f"{step}: {count:,}" for step, count in left.items())
        fix = " With short records, shorten `horizon` or add `index: diagnosis`." * bool(
            rules.matched and rules.horizon
        )
        raise InputError(f"No one is left to develop a model on. {steps}. Check these steps, and `external`.{fix}")
    if study.data.controls:
        rules = _weight_controls(records, rows, for_gate, weigh_by_site)
    present, text = set(site.unique()), "No one from this site is in the cohort, so it is not evaluated."
    attrition.notes += [Note(text, "warning", name) for name in study.untrained_sites if name not in present]
    return StudyRows(records, rows, int((~rows["apart"]).sum()), attrition, rules)


def _describe(records: Records, rows: pd.DataFrame) -> pd.DataFrame:
    """A region has millions of rows, so a column that is blank or has two values takes one byte for each."""
    study, blank = records.study, pd.Categorical.from_codes(np.full(len(rows), -1, np.int8), pd.Index([], dtype="str"))
    described = describe_rows(
        rows["outcome"],
        patient=records.patients(rows["person"].to_numpy(), owners=True),
        site=rows["site"].cat.categories.astype("str").array.take(rows["site"].cat.codes.to_numpy()),
        role=pd.Categorical.from_codes(rows["site"].isin(study.external).to_numpy(np.int8), get_args(Role)),
        matched_set=pd.factorize(rows["case"])[0] + 1 if study.data.controls else blank,
        fold=blank,
        condition=blank,
        date=pd.NaT if study.data.elapsed else rows["time"].to_numpy("i8").astype("datetime64[s]"),
        population_weight=rows["weight"],
        **{name: rows[name] for name in ("follow_up", "lost") if name in rows},
    )
    if records.has_stays:
        described["stay"] = records.patients(rows["person"].to_numpy())
    return described


def _note_masked_ages(rows: pd.DataFrame, attrition: Attrition) -> None:
    age, persons, times = attrition.people.age, rows["person"].to_numpy(), rows["time"].to_numpy()
    old = age(persons, times) == OVER_89
    masked = persons[old][np.isnan(age(persons[old], times[old], masked=np.nan))]
    attrition.note(f"Ages of about 300, which hide an age over 89, count as {OVER_89}.", masked)


def _weight_controls(records: Records, rows: pd.DataFrame, for_gate: np.ndarray, by_site: bool) -> EventRules:
    """Weights each control by its own population's strata. Only the development people's go into the rules."""
    study, people, rules = records.study, records.people, records.rules
    apart = study.untrained_sites
    development = ~people.site.isin(apart) & ~for_gate
    own_sites = [development & (people.site == site) for site in people.site.categories] if by_site else [development]
    for population in (*own_sites, ~people.site.isin(apart) & for_gate, *(people.site == site for site in apart)):
        own = rows[population[rows["person"]]]
        if own.empty:
            continue
        strata, weights, period = estimate_strata(records, np.flatnonzero(population), own)
        cases, times = own["case"].to_numpy(), own["time"].to_numpy()
        positions = stratum_of(strata, people.sex[cases], people.age(cases, times))
        rows.loc[own.index, "weight"] = np.where(own["outcome"], 1, np.append(weights, 1)[positions])
        rows.loc[own.index, "sampling"] = np.log(np.append(weights, np.nan)[positions])
        rows.loc[own.index, "risk_days"] = period / _DAY
        if population is development:
            rows.loc[own.index, "stratum"] = positions
            rules = rules.model_copy(update={"strata": strata, "risk_period": period})
    return rules


def _feature_table(chosen: StudyRows, rules: EventRules) -> FeatureTable:
    persons, times = chosen.rows["person"].to_numpy(), chosen.rows["time"].to_numpy()
    return FeatureTable(chosen.records, rules, persons, times, chosen.development)


def _without_codes(chosen: StudyRows, table: FeatureTable, more_extras: Sequence[pd.DataFrame] = ()) -> Cohort:
    records, persons, times = chosen.records, table.persons, table.times
    accounts = tuple(table.accounts())
    of_people = followed_by(records.people_account, chosen.attrition.account())
    release_memory(records.database)
    extras = pd.DataFrame({STRATUM: chosen.rows["stratum"]} if records.study.data.controls else {})
    if records.study.data.controls and not np.isnan(records.people.start).all():
        extras[HISTORY] = records.people.history(persons, times) / YEAR
    if table.others:
        extras = pd.concat([extras, table.rows(0, len(persons), table.others).to_frame()], axis=1)
    return Cohort(
        features=Features(table.dense(0, len(persons), table.rules.features or ())),
        variables=tuple(feature.variable for feature in table.rules.features or ()),
        rows=_describe(records, chosen.rows).assign(account=np.int8(len(of_people) - 1)),
        flow=tuple(chosen.attrition.flow),
        notes=(*records.notes, *chosen.attrition.notes, *table.notes),
        extras=pd.concat([extras, *more_extras], axis=1) if more_extras else extras,
        accounts=(*of_people, *accounts, *records.mapping.accounts),
        code_labels=_case_labels(records),
    )


def _followed(cohort: Cohort, table: FeatureTable, study: RecordsStudy) -> Cohort:
    """A code may say who is lost. But a large cohort's take most of the memory, so they wait to see who stays."""
    if len(cohort) <= _MOST_CODED_BEFORE_LOSSES:
        return without_lost(_with_codes(cohort, table), study)
    return _with_codes(without_lost(cohort, study), table)


def _with_codes(cohort: Cohort, table: FeatureTable) -> Cohort:
    rows = cohort.rows["entrant"].to_numpy() if cohort.censoring else np.arange(len(cohort))
    return replace(cohort, features=table.with_codes(cohort.features.dense, rows, table.rules.features or ()))


def _offsets(records: Records, chosen: StudyRows, rules: EventRules) -> pd.DataFrame:
    rows, people, offsets = chosen.rows, records.people, {}
    if rules.matched:
        persons, times = rows["person"].to_numpy(), rows["time"].to_numpy()
        offsets[STRATUM_OFFSET] = rules.offsets(people.sex[persons], people.age(persons, times, rules.masked_age))
    if records.study.data.controls:
        offsets[SAMPLING_OFFSET] = rows["sampling"]
        if rules.risk_period and not records.study.prevalence:  # the model's risks are for a period of its own
            offsets[SAMPLING_OFFSET] = rows["sampling"] + np.log(rows["risk_days"] / (rules.risk_period / _DAY))
    return pd.DataFrame(offsets)


def _named_features(records: Records, chosen: StudyRows) -> pd.DataFrame:
    if not (names := {*records.study.subgroups, *records.study.search.baseline_variables}):
        return pd.DataFrame()
    table = _feature_table(chosen, chosen.rules)
    named = [feature for feature in (*(table.rules.features or ()), *table.others) if feature.name in names]
    return table.rows(0, len(chosen.rows), named).to_frame() if named else pd.DataFrame()


def _case_labels(records: Records) -> dict[str, str]:
    """What the data calls each whole code of the case definition."""
    labels: dict[str, str] = {}
    for name, entries in records.study.data.cases.of.items():
        source = records.sources[name]
        for entry in (entry for entry in entries if not entry.endswith("*")):
            found = source.codes["label"][source.code_list([entry]).named(source.codes)].tolist()
            if source.mapping.code_names:  # a concept may have records only through its descendants
                query = f"SELECT min(label) FROM {source.mapping.code_names} WHERE code = {literal(entry)}"
                found += one_row(records.database, query)
            if label := next(filter(None, found), None):
                labels[entry] = label
    return labels
