"""How the model fares at sites that it has not seen."""

from dataclasses import replace

from hoofbeat.evaluation.calibration import brier, recalibrated, smoothed_errors
from hoofbeat.evaluation.estimates import undefined
from hoofbeat.evaluation.pooling import Pooled, pool_aucs
from hoofbeat.report.analysis import Analysis, Setting
from hoofbeat.report.blocks import Block, Heading, Plot, Section, Table, Text, table_of
from hoofbeat.report.plots.canvas import INK, MUTED
from hoofbeat.report.plots.rows import ForestRow, forest
from hoofbeat.report.wording import limits, listed, stated

LEFT_OUT, ALL_SITES = "Left-out sites", "All sites"
_MOST_SITES_DRAWN = 30


def transport(analysis: Analysis) -> Section:
    if not analysis.left_out and not analysis.external:
        advice = (
            "The model was not tested at any site that it had not seen, so nothing here says how it will travel. "
            "Name a site under “external” in the study file, or develop on two or more sites."
        )
        return Section("transport", "Other hospitals", [Text(advice)])
    return Section("transport", "Other hospitals", [*_sites(analysis), *_drift(analysis), *_recalibration(analysis)])


def pools(analysis: Analysis) -> dict[str, Pooled]:
    """The left-out development sites pooled, and with the external sites too, where there are at least two."""
    groups = {
        LEFT_OUT: analysis.left_out,
        ALL_SITES: [*analysis.left_out, *analysis.external] if analysis.external else [],
    }
    pooled = {name: pool_aucs([site.measures["auc"] for site in sites]) for name, sites in groups.items()}
    return {name: pool for name, pool in pooled.items() if pool.sites}


def _sites(analysis: Analysis) -> list[Block]:
    kinds = [("Left out in turn", analysis.left_out), ("External", analysis.external)]
    rows, drawn, pooled = [], [], pools(analysis)
    for kind, sites in kinds:
        drawn += [ForestRow(kind)] * bool(sites)
        for site in sites[:_MOST_SITES_DRAWN]:
            drawn.append(
                ForestRow(site.name, site.measures["auc"], analysis.colour(site) if kind == "External" else MUTED)
            )
        rows += [_site_row(site, kind) for site in sites]
    for name, pool in pooled.items():
        if pool.sites == 2 and name == LEFT_OUT and ALL_SITES in pooled:  # its intervals would span the whole axis
            continue
        drawn += [
            ForestRow(f"{name} pooled"),
            ForestRow("mean", pool.auc, INK, "D"),
            ForestRow("a new hospital", pool.new_site, INK, "|"),
        ]
    summary = [
        {
            "Pool": name,
            "Sites": pool.sites,
            "AUC": pool.auc,
            "At a new hospital": pool.new_site,
            "τ² (logit)": pool.tau2,
        }
        for name, pool in pooled.items()
    ]
    return [
        Text(_introduction(analysis, pooled)),
        Plot(
            "sites",
            "AUC at each site that the model had not seen. "
            "“A new hospital” is the 95% prediction interval. An arrow marks an interval that goes on.",
            lambda: forest(drawn),
        ),
        Table("sites", "Each site's performance, with 95% intervals.", table_of(rows)),
        *[Table("pooled_sites", "Random-effects pools of the sites' AUCs.", table_of(summary))] * bool(summary),
    ]


def _site_row(site: Setting, kind: str) -> dict:
    labels = {"auc": "AUC", "calibration_intercept": "Intercept", "calibration_slope": "Slope", "brier": "Brier score"}
    return {"Site": site.name, "Role": kind.lower()} | {label: site.measures[key] for key, label in labels.items()}


def _introduction(analysis: Analysis, pooled: dict[str, Pooled]) -> str:
    sentences = []
    if analysis.left_out:
        sentences.append(
            "Each development site was left out in turn, and the whole search was run again on the others."
        )
    if analysis.external:
        sentences.append("External sites had no part in fitting, tuning or calibrating anything.")
    if pooled:
        pool = list(pooled.values())[-1]
        sentences.append(
            f"Pooled over {pool.sites} sites by random effects, the AUC is {stated(pool.auc)}, and a new hospital can "
            f"expect {limits(pool.new_site)}."
        )
        sentences += ["So few sites say little about how much hospitals differ."] * (pool.sites < 5)
    return " ".join(sentences)


def _drift(analysis: Analysis) -> list[Block]:
    rows = []
    for site, drift in analysis.drift.items():
        changes = (f"{each.name} ({each.change})" for each in drift.comparisons if each.drifted)
        rows.append({"Site": site, "What differs from the development data": listed(changes) or "nothing clearly"})
    caption = "Drift, with false alarms held to 5% a site. The drift folder has Evidently's page for each."
    return [Table("drift", caption, table_of(rows))] if rows else []


def _recalibration(analysis: Analysis) -> list[Block]:
    rows = []
    for site in (site for site in [*analysis.left_out, *analysis.external] if site.has_curves):
        ways = {
            "none": site.scored,
            "new intercept": recalibrated(site.scored, slope=False),
            "new intercept and slope": recalibrated(site.scored, slope=True),
        }
        for way, scored in ways.items():
            missing = undefined("too few cases or controls to refit")
            score, error = (brier(scored), smoothed_errors(scored)["ici"]) if scored else (missing, missing)
            gain = (
                scored.mean((site.scored.risk - scored.outcome) ** 2 - (scored.risk - scored.outcome) ** 2)
                if scored
                else missing
            )
            rows.append(
                {
                    "Site": site.name,
                    "Recalibration": way,
                    "ICI": replace(error, low=None, high=None),
                    "Brier score": replace(score, low=None, high=None),
                    "Gain in Brier score": None if way == "none" else gain,
                }
            )
    caption = (
        "What recalibrating at each site would gain. Each fifth of its patients is scored with a recalibration fitted "
        "on the other four fifths. Lower ICI and Brier score are better; the order of patients stays as it is."
    )
    return [Heading("Recalibration"), Table("recalibration", caption, table_of(rows), 30)] if rows else []
