"""Sites side by side and pooled, as `train`, `validate` and `pool` all show them."""

from collections.abc import Mapping, Sequence
from functools import partial

from hoofbeat.report.blocks import Plot, Table, table_of
from hoofbeat.report.plots.canvas import INK, MUTED, TEAL
from hoofbeat.report.plots.rows import ForestRow, auc_axis, forest, ratio_axis, slope_axis
from hoofbeat.report.wording import limits, stated
from hoofbeat.validation.measures.catalogue import LABELS
from hoofbeat.validation.measures.pooling import ALL_SITES, LEFT_OUT, SCALES, Pools, SiteFigures

METHOD = (
    "Sites' AUCs (on the logit scale), calibration slopes and ratios of observed to expected cases (on the log scale) "
    "were pooled by random effects, with Paule and Mandel's variance between sites and t intervals."
)
IF_SAMPLED = "Where cases were sought out or controls sampled, that sets the ratio, and not the model."
SPOKEN = {
    "auc": "AUC",
    "calibration_slope": "calibration slope",
    "observed_over_expected": "ratio of observed to expected cases",
}
FEWEST_FOR_A_RANGE, FEW_SITES = 3, 5
_MOST_SITES_DRAWN = 30
_PLOTS = {
    "auc": ("sites", auc_axis, "AUC at each site that the model had not seen."),
    "calibration_slope": ("sites_slope", slope_axis, "Calibration slope at each site. Below 1, risks are too extreme."),
    "observed_over_expected": (
        "sites_observed_over_expected",
        ratio_axis,
        "Observed ÷ expected cases at each site. Above 1, risks are too low.",
    ),
}


def forests(sites: Sequence[SiteFigures], pools: Mapping[str, Pools], colours: Mapping[str, str]) -> list[Plot]:
    """One for the AUC, and one for each other measure that is pooled."""
    plots = []
    for measure, (name, axis, caption) in _PLOTS.items():
        pooled = {group: pool[measure] for group, pool in pools.items() if pool[measure].sites}
        if ALL_SITES in pooled and LEFT_OUT in pooled and pooled[LEFT_OUT].sites < FEWEST_FOR_A_RANGE:
            del pooled[LEFT_OUT]  # its intervals would span the whole axis
        rows = []
        for role, colour in (("left out in turn", MUTED), ("external", TEAL)):
            own = [site for site in sites if site.role == role]
            rows += [ForestRow(role.capitalize())] * bool(own)
            rows += [ForestRow(s.name, s.figure(measure), colours.get(s.name, colour)) for s in own[:_MOST_SITES_DRAWN]]
            if len(own) > _MOST_SITES_DRAWN:
                caption += f" Only the first {_MOST_SITES_DRAWN} of the {len(own):,} sites ({role}) are drawn."
        for group, pool in pooled.items():
            rows += [ForestRow(f"{group} pooled"), ForestRow("mean", pool.mean, INK, "D")]
            rows.append(ForestRow("a new hospital", pool.new_site, INK, "|"))
        if pooled or measure == "auc":
            caption += " “A new hospital” is the 95% prediction interval." * bool(pooled)
            plots.append(Plot(name, caption, partial(forest, rows, axis=axis)))
    return plots


def pools_table(pools: Mapping[str, Pools]) -> Table:
    rows = [
        {
            "Pool": group,
            "Measure": LABELS[measure],
            "Sites": pool.sites or None,
            "Mean": pool.mean,
            "At a new hospital": pool.new_site,
            "τ²": pool.tau2,
            "Scale of τ²": SCALES[measure].name,
        }
        for group, measures in pools.items()
        for measure, pool in measures.items()
    ]
    return Table("pooled_sites", "Random-effects pools. τ² is the variance between sites.", table_of(rows))


def pooled_sentences(pools: Pools) -> list[str]:
    sentences = []
    for measure, pool in pools.items():
        if pool.sites:
            expected = f", and a new hospital can expect {limits(pool.new_site)}" * (pool.sites >= FEWEST_FOR_A_RANGE)
            sentences.append(f"Pooled over {pool.sites} sites, the {SPOKEN[measure]} is {stated(pool.mean)}{expected}.")
    most = max(pool.sites for pool in pools.values())
    if most < FEWEST_FOR_A_RANGE:
        return [*sentences, "Two sites cannot show how much hospitals differ, so the range for a new one says little."]
    return sentences + ["So few sites say little about how much hospitals differ."] * (most < FEW_SITES)
