"""How the model fares at sites that it has not seen."""

from hoofbeat.privacy.policy import HIDDEN
from hoofbeat.report.blocks import Block, Heading, Section, Table, Text, table_of
from hoofbeat.report.methods_text import left_out
from hoofbeat.report.results import Results
from hoofbeat.report.sections.pooled_sites import IF_SAMPLED, forests, pooled_sentences, pools_table
from hoofbeat.validation.analysis import Validation
from hoofbeat.validation.estimates import Estimate, undefined
from hoofbeat.validation.measures.catalogue import LABELS, Measures
from hoofbeat.validation.samples import Sample

_MOST_CHANGES = 30


def other_hospitals(results: Results) -> Section:
    validation = results.validation
    if not validation.left_out and not validation.external:
        advice = (
            "The model was not tested at any site that it had not seen, so nothing here says how it will travel. "
            "Name a site under “external” in the study file, or develop on two or more sites."
        )
        return Section("hospitals", "Other hospitals", [Text(advice)])
    blocks = [*_sites(results), *_absent(results), *_drift(validation), *_recalibration(validation)]
    return Section("hospitals", "Other hospitals", blocks)


def _sites(results: Results) -> list[Block]:
    validation = results.validation
    sites, pools = validation.site_figures, validation.pools
    rows = [_site_row(site) for site in (*validation.left_out, *validation.external)]
    whole = [{"Site": s.name, "Role": s.role} | {LABELS[k]: e for k, e in s.measures.items()} for s in sites]
    return [
        Text(_introduction(validation)),
        *forests(sites, pools, {site.name: results.colour(site) for site in validation.external}),
        Table("sites", f"Each site's performance, with 95% intervals.{_moved(validation)}", table_of(rows)),
        Table("sites_in_full", "", table_of(whole), most_rows=0),
        *[pools_table(pools)] * bool(pools),
    ]


def _site_row(site: Sample) -> dict:
    rows, cases = site.size
    return {
        "Site": site.name,
        "Cases / rows": HIDDEN if cases is None else f"{cases:,} / {rows:,}",
        "AUC": site.measures["auc"],
        "Sensitivity": site.measures["sensitivity"],
        "Specificity": site.measures["specificity"],
        "Calibration intercept": site.intercept_on_sample_scale,
        "Calibration slope": site.measures["calibration_slope"],
    }


def _moved(validation: Validation) -> str:
    moved = any(site.corrected for site in validation.external)
    return " An external site's risks are first moved from the study's prevalence to its own share of cases." * moved


def _introduction(validation: Validation) -> str:
    sentences = []
    if validation.left_out:
        sentences.append(left_out(validation))
    if validation.external:
        sentences.append("External sites had no part in fitting, tuning or calibrating anything.")
    if validation.pools:
        pools = list(validation.pools.values())[-1]
        sentences += pooled_sentences(pools)
        may_be_sampled = validation.prevalence and validation.external and not validation.main.is_case_control
        if may_be_sampled and pools["observed_over_expected"].sites:
            sentences.append(IF_SAMPLED)
    return " ".join(sentences)


def _absent(results: Results) -> list[Block]:
    rows = [
        {"Site": site, "Absent variable": results.labels[name]}
        for site, names in results.absent.items()
        for name in names
    ]
    caption = "The model's variables that no patient of a site has a value for, the most important first."
    return [Table("absent_variables", caption, table_of(rows), _MOST_CHANGES)] if rows else []


def _drift(validation: Validation) -> list[Block]:
    rows, variables = [], {variable.name: variable for variable in validation.cohort.variables}
    for site, drift in validation.drift.items():
        drifted = [(each, variables.get(each.name)) for each in drift.comparisons if each.drifted]
        changes = [f"{one.label_and_name if one else each.name} ({each.change_in(one)})" for each, one in drifted]
        rows += [
            {"Site": site, "What differs from the development data": text} for text in changes or ["nothing clearly"]
        ]
    caption = "Drift, with false alarms held to 5% a site. The drift folder has Evidently's page for each."
    return [Table("drift", caption, table_of(rows), _MOST_CHANGES)] if rows else []


def _recalibration(validation: Validation) -> list[Block]:
    rows = [
        {"Site": site.name, "Recalibration": way} | _gain(after)
        for site in [*validation.left_out, *validation.external]
        if site.has_curves
        for way, after in site.recalibrations().items()
    ]
    caption = (
        "What recalibrating at each site would gain. Each fifth of its patients is scored with a recalibration fitted "
        "on the other four fifths. Lower ICI and Brier score are better; the order of patients stays as it is."
    )
    caption += " All risks are first adjusted for the sampling of cases." * validation.main.is_case_control
    return [Heading("Recalibration"), Table("recalibration", caption, table_of(rows), 30)] if rows else []


def _gain(after: Measures | None) -> dict[str, Estimate | None]:
    if after is None:
        return {"ICI": undefined("too few cases or controls to refit")}
    return {"ICI": after["ici"], "Brier score": after["brier"], "Gain in Brier score": after.get("gain")}
