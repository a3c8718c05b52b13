"""The few figures of a version's summary.json that travel with it. Nothing else in that file leaves."""

from collections.abc import Mapping
from typing import Any

from hoofbeat.privacy.policy import DisclosurePolicy

MEASURES = {
    "auc": "AUC",
    "calibration_slope": "Calibration slope",
    "observed_over_expected": "Observed / expected",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
}


def card_figures(summary: Mapping[str, Any]) -> dict[str, Any]:
    """`summary` is a training's of any release, or a recalibration's. It is empty if that run was killed."""
    samples = []
    if held_out := summary.get("cv"):
        name = "Development, " + ("cross-validated" if held_out["scheme"] == "cv" else "held out")
        samples.append(_sample(name, "development", held_out))
    if updated := summary.get("after"):
        samples.append(_sample("Recalibration, cross-fitted", "recalibration", {**summary, **updated}))
    for site, figures in summary.get("external", {}).items():
        kind = "chosen_on" if figures.get("used_for_promotion") else "external"
        samples.append(_sample(f"External: {site}", kind, figures))
    left_out = summary.get("leave_one_site_out", {})
    pooled = summary.get("all_sites") or left_out
    sites = [*left_out.get("sites", {}).values(), *summary.get("external", {}).values()]
    measured = sum(site.get("auc") is not None for site in sites)
    return {
        "samples": samples,
        "weighted": bool(summary.get("weighted")),
        # The study had a `prevalence` or matched controls.
        "may_be_sampled": any("ppv_at_prevalence" in site for site in sites),
        "minimum_sample_size": summary.get("minimum_sample_size"),
        # Release 0.1 compared patients of different sites.
        "auc_is_across_sites": bool(left_out and held_out and "auc_across_sites" not in held_out),
        "auc_at_new_site": pooled.get("prediction_interval") if measured >= 3 else None,
    }


def shown_under(figures: Mapping[str, Any], policy: DisclosurePolicy) -> dict[str, Any]:
    return {**figures, "samples": [sample for sample in figures["samples"] if _may_be_shown(sample, policy)]}


def _sample(name: str, kind: str, figures: Mapping[str, Any]) -> dict[str, Any]:
    keys = ("rows", "cases", *MEASURES, *(f"{measure}_ci" for measure in MEASURES))
    return {"name": name, "kind": kind} | {key: figures.get(key) for key in keys}


def _may_be_shown(sample: Mapping[str, Any], policy: DisclosurePolicy) -> bool:
    """Stricter than a report, since a card may be published: with a few cases, sensitivity tells of each of them."""
    rows, cases = sample["rows"], sample["cases"]
    if rows is None or cases is None:
        return False
    return not (policy.is_small(rows) or policy.is_a_few(cases) or policy.is_a_few(rows - cases))
