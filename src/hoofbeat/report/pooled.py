"""The report and the summary of `hoofbeat pool`."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hoofbeat.errors import InputError, counted
from hoofbeat.privacy.policy import HIDDEN
from hoofbeat.report.blocks import Answer, Block, Section, Table, Text, table_of
from hoofbeat.report.findings import Contents
from hoofbeat.report.sections.pooled_sites import (
    FEW_SITES,
    FEWEST_FOR_A_RANGE,
    IF_SAMPLED,
    METHOD,
    SPOKEN,
    forests,
    pooled_sentences,
    pools_table,
)
from hoofbeat.report.summary import pools_as_json
from hoofbeat.report.wording import limits, listed, percent, stated
from hoofbeat.report.writing import write_page
from hoofbeat.validation.estimates import undefined
from hoofbeat.validation.measures.catalogue import LABELS, as_json
from hoofbeat.validation.measures.pooling import ALL_SITES, SCALES, Pooled, Pools, SiteFigures, pool_sites
from hoofbeat.validation.site_results import ReportedSite, SiteResults

_QUESTIONS = {
    "auc": "How well does it tell cases from controls?",
    "observed_over_expected": "Is the level of risk right?",
    "calibration_slope": "Is the spread of risks right?",
}
_FAULTS = {"observed_over_expected": ("too high", "too low"), "calibration_slope": ("too extreme", "too timid")}
"""What risks are where the measure is below 1, and above."""


@dataclass(frozen=True, repr=False)
class PooledFindings(Contents):
    results: SiteResults
    pools: Pools
    cautions: list[str]

    def summary(self) -> dict[str, Any]:
        results = self.results
        return {
            "model": results.model,
            "assumed_prevalence": results.assumed_prevalence,
            "threshold": results.threshold,
            "pooled_results": results.sources,
            "sites": {site.name: _as_json(site) for site in results.sites},
            "development": results.development and _as_json(results.development),
            "all_sites": pools_as_json(self.pools),
            "cautions": self.cautions,
        }

    def write(self, folder: Path) -> None:
        results = self.results
        subtitle = [
            *[f"Model version {results.model['version']}"] * bool(results.model["version"]),
            f"Results from {counted(len(results.sites), 'site')}",
            f"Risks assume that {percent(results.assumed_prevalence)} of patients are cases",
        ]
        write_page(self, folder, results.model["name"], subtitle)


def _as_json(site: ReportedSite) -> dict[str, Any]:
    about = {"role": site.figures.role, "rows": site.rows, "cases": site.cases}
    return about | as_json(site.figures.measures) | {"used_for_promotion": site.used_for_promotion}


def gather_pooled(results: SiteResults) -> PooledFindings:
    figures = [site.figures for site in results.sites]
    pooled = pool_sites(figures)
    pools = pooled or _lone_figures(figures)
    overview, *others = forests(figures, {ALL_SITES: pooled} if pooled else {}, {})
    cautions = list(_cautions(results, pools))
    answers = [_answer(measure, pools[measure], results) for measure in _QUESTIONS]
    together: list[Block] = [Text(" ".join(pooled_sentences(pools))), *others, pools_table({ALL_SITES: pools})]
    sections = [
        *[Section("pooled", "All sites together", together)] * bool(pooled),
        Section("sites", "Each site", _site_tables(results)),
        *[Section("cautions", "Cautions", list(map(Text, cautions)))] * bool(cautions),
        Section("paper", "For the paper", [Text(_methods(results.sites, bool(pooled)), quoted=True)]),
    ]
    return PooledFindings([*answers, _how_sure(pools, cautions)], overview, sections, results, pools, cautions)


def _lone_figures(sites: list[SiteFigures]) -> Pools:
    """Where no measure is known at two sites, the one site's figure is all that is known."""
    pools, no_range = {}, undefined("one site cannot show how much hospitals differ")
    for measure in SCALES:
        known = [figure for site in sites if (figure := site.figure(measure)).value is not None]
        pools[measure] = Pooled(known[0] if known else undefined("no site has it"), no_range, sites=len(known))
    if not any(pool.sites for pool in pools.values()):
        lacking = "".join(f" At {site.name!r} {site.figure('auc').reason}." for site in sites[:3])
        raise InputError(
            f"These results have no figures from a site that the model had not seen.{lacking} Add those that"
            " `hoofbeat validate` wrote at another hospital."
        )
    return pools


def _answer(measure: str, pool: Pooled, results: SiteResults) -> Answer:
    question, spoken, sites = _QUESTIONS[measure], SPOKEN[measure], results.sites
    if not pool.sites:
        return Answer(question, f"The {spoken} is known at fewer than two sites.", [], warns=True)
    has_range = pool.sites >= FEWEST_FOR_A_RANGE
    details = [f"Judging by {pool.sites} sites, a new hospital can expect {limits(pool.new_site)}."] * has_range
    warns = has_range and not pool.new_site.above(0.5)
    if measure == "auc" and (home := results.development) and (auc := home.figures.measures["auc"]).value:
        details.append(f"In development it was {stated(auc)}.")
    if measure == "observed_over_expected" and any(site.is_external and site.may_be_sampled for site in sites):
        details.append(IF_SAMPLED)
    elif measure in _FAULTS:
        # Among many sites some would stand out by chance, so each is held to its 99% interval.
        strict = {
            site.name + " (left out of training)" * (not site.is_external): site.figures.figure(measure).stricter()
            for site in sites
        }
        below = [name for name, figure in strict.items() if figure.below(1)]
        above = [name for name, figure in strict.items() if figure.above(1)]
        for names, fault in zip((below, above), _FAULTS[measure], strict=True):
            details += [f"Risks are clearly {fault} at {listed(names, 4)}."] * bool(names)
        warns = bool(below or above or pool.mean.below(1) or pool.mean.above(1))
        details = ["The ideal is 1.", *details, *["Recalibrating adjusts the risks to one hospital."] * warns]
    where = next(site.name for site in sites if site.figures.figure(measure).value is not None)
    subject = f"The pooled {spoken}" if pool.sites > 1 else f"At {where}, the {spoken}"
    return Answer(question, f"{subject} is {stated(pool.mean)}.", details, warns)


def _how_sure(pools: Pools, cautions: list[str]) -> Answer:
    most = max(pool.sites for pool in pools.values())
    if most == 1:
        short = "One site cannot show how much hospitals differ, so nothing is pooled."
    elif most < FEWEST_FOR_A_RANGE:
        short = "Two sites cannot show how much hospitals differ."
    elif most < FEW_SITES:
        short = f"{most} sites say little about how much hospitals differ."
    else:
        short = f"The ranges hold for hospitals like these {most}."
    details = [f"See the {counted(len(cautions), 'caution')} below."] * bool(cautions)
    return Answer("How sure are we?", short, details, warns=most < FEW_SITES)


def _site_tables(results: SiteResults) -> list[Block]:
    sites, shown = [*filter(None, [results.development]), *results.sites], [*SCALES, "sensitivity", "specificity"]
    rows = [
        {
            "Site": site.name,
            "Cases / rows": HIDDEN if None in (site.cases, site.rows) else f"{site.cases:,} / {site.rows:,}",
        }
        | {LABELS[key]: site.figures.measures.get(key) for key in shown}
        for site in sites
    ]
    whole = [
        {"Site": site.name, "Role": site.figures.role} | {LABELS[k]: e for k, e in site.figures.measures.items()}
        for site in sites
    ]
    caption = "Each site's performance, with 95% intervals. Sensitivity and specificity are at the model's threshold."
    caption += " The development row is for comparison, and is in no pool." * bool(results.development)
    return [Table("sites", caption, table_of(rows)), Table("sites_in_full", "", table_of(whole), most_rows=0)]


def _cautions(results: SiteResults, pools: Pools) -> Iterator[str]:
    sites = results.sites
    if used := [site.name for site in sites if site.used_for_promotion]:
        yield f"Used to choose between versions of the model, so their figures may be optimistic: {listed(used)}."
    developed = {(site.rows, site.cases): f"site {site.name}" for site in sites if not site.is_external}
    developed |= {(home.rows, home.cases): "data" for home in filter(None, [results.development])}
    for site in sites:
        if site.is_external and site.rows and (twin := developed.get((site.rows, site.cases))):
            yield (
                f"{site.name} has just as many rows and cases as the development {twin}. If they are the same "
                "patients, the model has seen them: leave that result out."
            )
    if sampled := [site.name for site in sites if site.is_external and site.may_be_sampled]:
        yield (
            f"The study of {listed(sampled)} has a `prevalence` or matched controls. If its share of cases was set by "
            "design, observed over expected cases says nothing about the model."
        )
    yield from _not_pooled(sites)
    if pools["observed_over_expected"].sites > 1 and any(site.cases == 0 for site in sites):
        yield "Without the sites that had no case, the pooled ratio of observed to expected cases is somewhat too high."
    for site in sites:
        if site.absent:
            yield f"{site.name} has no value of {listed(site.absent)}, so the model had less to go on there."
    if not results.all_have_digests:
        yield "Results of release 0.1 have no digest, so their model was recognised by name, version and threshold."
    if not all(site.has_exact_se for site in sites):
        yield (
            "Results of release 0.1 have no standard error of the AUC, so it was read from the interval. That is "
            "approximate at a site with under 30 cases or controls."
        )


def _not_pooled(sites: list[ReportedSite]) -> Iterator[str]:
    unpooled: dict[tuple[str, str], list[str]] = defaultdict(list)
    for site in sites:
        by_reason = defaultdict(list)
        for measure in SCALES:
            if (figure := site.figures.figure(measure)).value is None:
                by_reason[figure.reason or "it is undefined"].append(SPOKEN[measure])
        for reason, measures in by_reason.items():
            which = "any pool" if len(measures) == len(SCALES) else f"the pooled {listed(measures, joint='or')}"
            unpooled[which, reason].append(site.name)
    for (which, reason), names in unpooled.items():
        yield f"Not in {which}, because {reason}: {listed(names)}."


def _methods(sites: list[ReportedSite], is_pooled: bool) -> str:
    external, left_out = sum(site.is_external for site in sites), sum(not site.is_external for site in sites)
    sentences = [
        *[f"The finished model was validated at {counted(external, 'external site')}."] * bool(external),
        *[
            f"Each of {counted(left_out, 'development site')} was left out in turn, and scored by the procedure as "
            "trained on the others."
        ]
        * bool(left_out),
        *["Only aggregate results were combined.", METHOD, "We give 95% prediction intervals for a new hospital."]
        * is_pooled,
    ]
    return " ".join(sentences)
