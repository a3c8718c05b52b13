"""The content of summary.json."""

from typing import Any

from hoofbeat.report.results import Results
from hoofbeat.report.search_account import SearchAccount
from hoofbeat.search.results import Candidate
from hoofbeat.validation.held_out import MODEL
from hoofbeat.validation.measures.catalogue import as_json
from hoofbeat.validation.measures.discrimination import fold_aucs
from hoofbeat.validation.measures.pooling import ALL_SITES, LEFT_OUT, Pools
from hoofbeat.validation.samples import Sample


def summarise(results: Results) -> dict[str, Any]:
    """`rows` and `cases` are those of the development data or, for a frozen model, of the sites that are shown."""
    validation, bands = results.validation, results.validation.bands
    rows, drift = validation.main_rows, validation.drift
    hides_cases = validation.policy.hides_split(*validation.count_by_outcome(rows))
    summary: dict[str, Any] = {
        "rows": len(rows),
        "cases": None if hides_cases else int(validation.cohort.outcome[rows].sum()),
        "patients": validation.count_patients(rows),
        "assumed_prevalence": validation.assumed_share,
        "threshold": validation.threshold,
        **({"thresholds": {"rule_out": bands.rule_out, "rule_in": bands.rule_in}} if bands else {}),
        "weighted": results.is_weighted,
        "external": {
            site.name: _sample(results, site) | {"drifted": drift[site.name].drifted if site.name in drift else None}
            for site in validation.external
        },
    }
    if results.search:
        summary |= _search(results, results.search) | {"minimum_sample_size": results.needed_size.minimum}
    else:
        summary["all_rows"] = _sample(results, validation.main)
    if validation.left_out:
        sites = {site.name: _sample(results, site) for site in validation.left_out}
        summary["leave_one_site_out"] = {
            "sites": sites,
            "on_model_scale": not validation.stated_prevalence,
            **pools_as_json(validation.pools.get(LEFT_OUT, {})),
        }
    if ALL_SITES in validation.pools:
        summary["all_sites"] = pools_as_json(validation.pools[ALL_SITES])
    return summary


def _search(results: Results, search: SearchAccount) -> dict[str, Any]:
    validation = results.validation
    scored = validation.main.scored
    return {
        "features": list(search.result.model.inputs),
        "features_used": search.used,
        "cv": {
            "scheme": search.held_out.scheme,
            "folds": search.held_out.folds,
            "repeats": scored.repeats,
            **_sample(results, validation.main),
            **search.measures[MODEL]["auc_pooled"].as_json("auc_pooled"),
            "fold_aucs": fold_aucs(scored).tolist(),
            "variance_factor": scored.inflation,
        },
        "candidates": [_candidate(search, each) for each in search.result.candidates if each.kind != "model"],
        "selection_frequency": search.held_out.selection_frequency().to_dict(),
        "vif": {name: estimate.value for name, estimate in search.vifs.items()},
    }


def _sample(results: Results, sample: Sample) -> dict[str, Any]:
    validation, (rows, cases) = results.validation, sample.size
    baselines = {
        name: as_json({"auc": own, "lead": lead}) | {"p_value": lead.p_value}
        for name, (own, lead) in sample.against_baselines.items()
    }
    for each in (each for each in results.beside_baselines if each.sample is sample):
        cutoff = {"cutoff": each.baseline.score.cutoff} if each.at_cutoff and each.baseline.score else {}
        published = each.calibration.get("published", {})
        baselines[each.name] |= {"rows": each.rows, **cutoff, **as_json(each.aucs | each.at_cutoff | published)}
    bands = {
        name: {"rows": band.rows, "cases": band.cases, **as_json(band.measures)}
        for name, band in sample.by_band(validation.prevalence).items()
    }
    corrected = {f"{key}_at_prevalence": value for key, value in sample.at_prevalence(validation.prevalence).items()}
    if sample.corrected and sample.assumed_share == validation.stated_prevalence:
        corrected["observed_over_expected_at_prevalence"] = sample.observed_over_expected_in_population
    weighted = {f"weighted_{key}": value for key, value in sample.weighted.items()}
    others = {"auc_across_sites": sample.auc_across_sites, "observed_risk": sample.observed_risk}
    measures = as_json(sample.measures | others | corrected | weighted)
    measures["auc_se"] = sample.measures["auc"].se  # for pooling: the AUC's interval does not always give it
    found = {"rows": rows, "cases": cases, **measures, "confusion": sample.confusion, "baselines": baselines}
    found |= {"case_control": True} if sample.is_case_control else {}
    return found | ({"bands": bands or None} if validation.bands else {})


def _candidate(search: SearchAccount, candidate: Candidate) -> dict[str, Any]:
    return {
        "name": candidate.name,
        "kind": candidate.kind,
        "selector": candidate.selector,
        "learner": candidate.learner,
        **as_json(search.measures[candidate.name]),
        "trials": candidate.trials,
        "feature_count": len(candidate.features),
        "failure": candidate.failure,
    }


def pools_as_json(pools: Pools) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for measure, pool in pools.items():
        prefix = "" if measure == "auc" else f"{measure}_"
        entries |= pool.mean.as_json(measure) | {
            f"{prefix}prediction_interval": [pool.new_site.low, pool.new_site.high] if pool.sites > 1 else None,
            f"{prefix}tau2": pool.tau2,
            f"{measure}_sites": pool.sites,
        }
    return entries
