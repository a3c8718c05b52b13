"""The content of summary.json."""

from typing import Any

from hoofbeat.report.analysis import ALL_SITES, LEFT_OUT, Analysis
from hoofbeat.report.results.panel import panel_vifs, selection_frequency
from hoofbeat.report.results.sizing import needed_size
from hoofbeat.report.setting import Setting
from hoofbeat.search.results import MODEL, Candidate
from hoofbeat.validation.measures.catalogue import as_json
from hoofbeat.validation.measures.classification import confusion
from hoofbeat.validation.measures.discrimination import fold_aucs
from hoofbeat.validation.measures.pooling import Pooled


def summarise(analysis: Analysis) -> dict[str, Any]:
    """`rows` and `cases` are those of the development data."""
    pooled, held_out = analysis.pools, analysis.held_out
    summary = {
        "rows": len(analysis.development),
        "cases": int(analysis.cohort.outcome[analysis.development].sum()),
        "patients": analysis.count_patients(analysis.development),
        "features": list(analysis.search.model.inputs),
        "assumed_prevalence": analysis.assumed_share,
        "threshold": analysis.threshold,
        "cv": {
            "scheme": held_out.scheme,
            "folds": held_out.folds,
            "repeats": analysis.internal.scored.repeats,
            **_setting(analysis, analysis.internal),
            **as_json({"auc_pooled": analysis.candidates[MODEL]["auc_pooled"]}),
            "fold_aucs": fold_aucs(analysis.internal.scored).tolist(),
            "variance_factor": analysis.internal.scored.inflation,
        },
        "candidates": [_candidate(analysis, each) for each in analysis.search.candidates if each.kind != "model"],
        "external": {
            site.name: _setting(analysis, site) | {"drifted": _drifted(analysis, site)} for site in analysis.external
        },
        "selection_frequency": selection_frequency(analysis).to_dict(),
        "vif": {name: estimate.value for name, estimate in analysis.once(panel_vifs).items()},
        "minimum_sample_size": analysis.once(needed_size).minimum,
    }
    if analysis.left_out:
        sites = {site.name: _setting(analysis, site) for site in analysis.left_out}
        summary["leave_one_site_out"] = {"sites": sites, **_pool(pooled.get(LEFT_OUT))}
    if ALL_SITES in pooled:
        summary["all_sites"] = _pool(pooled[ALL_SITES])
    return summary


def _setting(analysis: Analysis, setting: Setting) -> dict[str, Any]:
    rows, cases = setting.size
    baselines = {
        name: as_json({"auc": own, "lead": lead}) | {"p_value": lead.p_value}
        for name, (own, lead) in setting.against_baselines.items()
    }
    corrected = {f"{key}_at_prevalence": value for key, value in setting.at_prevalence(analysis.prevalence).items()}
    return {
        "rows": rows,
        "cases": None if setting.too_small else cases,
        **as_json(setting.measures | corrected),
        "confusion": None if setting.too_small else confusion(setting.scored),
        "baselines": baselines,
    }


def _candidate(analysis: Analysis, candidate: Candidate) -> dict[str, Any]:
    return {
        "name": candidate.name,
        "kind": candidate.kind,
        "selector": candidate.selector,
        "learner": candidate.learner,
        **as_json(analysis.candidates[candidate.name]),
        "trials": candidate.trials,
        "feature_count": len(candidate.features),
        "failure": candidate.failure,
    }


def _drifted(analysis: Analysis, site: Setting) -> list[str]:
    return analysis.drift[site.name].drifted if site.name in analysis.drift else []


def _pool(pool: Pooled | None) -> dict[str, Any]:
    if pool is None:
        return {}
    return {
        **pool.auc.as_json("auc"),
        "prediction_interval": [pool.new_site.low, pool.new_site.high],
        "tau2": pool.tau2,
    }
