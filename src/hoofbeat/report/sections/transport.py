"""How the model fares at sites that it has not seen."""

from hoofbeat.privacy.disclosure import HIDDEN, about
from hoofbeat.report.analysis import ALL_SITES, LEFT_OUT, Analysis
from hoofbeat.report.blocks import Block, Heading, Plot, Section, Table, Text, table_of
from hoofbeat.report.methods_text import left_out
from hoofbeat.report.plots.canvas import INK, MUTED
from hoofbeat.report.plots.rows import ForestRow, forest
from hoofbeat.report.setting import Setting
from hoofbeat.report.wording import limits, listed, stated
from hoofbeat.validation.estimates import Estimate, undefined
from hoofbeat.validation.measures.calibration import brier, recalibrated, smoothed_errors
from hoofbeat.validation.measures.catalogue import LABELS
from hoofbeat.validation.measures.pooling import Pooled
from hoofbeat.validation.scored import Scored

_MOST_SITES_DRAWN = 30


def transport(analysis: Analysis) -> Section:
    if not analysis.left_out and not analysis.external:
        advice = (
            "The model was not tested at any site that it had not seen, so nothing here says how it will travel. "
            "Name a site under “external” in the study file, or develop on two or more sites."
        )
        return Section("transport", "Other hospitals", [Text(advice)])
    return Section("transport", "Other hospitals", [*_sites(analysis), *_drift(analysis), *_recalibration(analysis)])


def _sites(analysis: Analysis) -> list[Block]:
    kinds = [("Left out in turn", analysis.left_out), ("External", analysis.external)]
    rows, whole, drawn, pooled = [], [], [], analysis.pools
    unlisted = sum(len(site.rows) for site in analysis.left_out) < len(analysis.development)
    for kind, sites in kinds:
        drawn += [ForestRow(kind)] * bool(sites)
        for site in sites[:_MOST_SITES_DRAWN]:
            drawn.append(
                ForestRow(site.name, site.measures["auc"], analysis.colour(site) if kind == "External" else MUTED)
            )
        rows += [_site_row(site, rounded=unlisted and sites is analysis.left_out) for site in sites]
        whole += [{"Site": s.name, "Role": kind.lower()} | {LABELS[k]: e for k, e in s.measures.items()} for s in sites]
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
            "AUC at each site that the model had not seen."
            + " “A new hospital” is the 95% prediction interval." * bool(pooled),
            lambda: forest(drawn),
        ),
        Table("sites", f"Each site's performance, with 95% intervals.{_moved(analysis)}", table_of(rows)),
        Table("sites_in_full", "", table_of(whole), most_rows=0),
        *[Table("pooled_sites", "Random-effects pools of the sites' AUCs.", table_of(summary))] * bool(summary),
    ]


def _site_row(site: Setting, *, rounded: bool) -> dict:
    """Counts are rounded where the total would give away those of a development site too small to be listed."""
    rows, cases = (about(count) if rounded else f"{count:,}" for count in site.size)
    return {
        "Site": site.name,
        "Cases / rows": HIDDEN if site.too_small else f"{cases} / {rows}",
        "AUC": site.measures["auc"],
        "Sensitivity": site.measures["sensitivity"],
        "Specificity": site.measures["specificity"],
        "Calibration intercept": site.intercept_on_sample_scale,
        "Calibration slope": site.measures["calibration_slope"],
    }


def _moved(analysis: Analysis) -> str:
    moved = any(site.corrected for site in analysis.external)
    return " An external site's risks are first moved from the study's prevalence to its own share of cases." * moved


def _introduction(analysis: Analysis, pooled: dict[str, Pooled]) -> str:
    sentences = []
    if analysis.left_out:
        sentences.append(left_out(analysis))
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
            **({"moved to its share of cases": site.on_sample_scale} if site.corrected else {}),
            "new intercept": recalibrated(site.scored, slope=False),
            "new intercept and slope": recalibrated(site.scored, slope=True),
        }
        rows += [{"Site": site.name, "Recalibration": way} | _gain(site.scored, after) for way, after in ways.items()]
    caption = (
        "What recalibrating at each site would gain. Each fifth of its patients is scored with a recalibration fitted "
        "on the other four fifths. Lower ICI and Brier score are better; the order of patients stays as it is."
    )
    return [Heading("Recalibration"), Table("recalibration", caption, table_of(rows), 30)] if rows else []


def _gain(before: Scored, after: Scored | None) -> dict[str, Estimate | None]:
    if after is None:
        return {"ICI": undefined("too few cases or controls to refit")}
    gain = after.mean((before.risk - before.outcome) ** 2 - (after.risk - after.outcome) ** 2)
    return {
        "ICI": Estimate(smoothed_errors(after)["ici"].value),
        "Brier score": Estimate(brier(after).value),
        "Gain in Brier score": None if after is before else gain,
    }
