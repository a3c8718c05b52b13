"""A model without what only its own hospital needs. Its risks and its digest stay the same."""

from dataclasses import replace

import numpy as np

from hoofbeat.data.harmonising.columns import split_unit
from hoofbeat.data.harmonising.rules import Rules
from hoofbeat.data.names import name_key
from hoofbeat.model.finished import Model
from hoofbeat.model.fitted_format import digest_of_fitted
from hoofbeat.privacy.policy import DisclosurePolicy
from hoofbeat.validation.drift.bins import Distribution, hide_small
from hoofbeat.validation.drift.comparison import Profile


def for_sending(model: Model, policy: DisclosurePolicy) -> Model:
    """`policy` is today's, which may be stricter than the one that the model was trained under."""
    contract = model.contract
    inputs = {variable.name for variable in contract.inputs}
    changes = {
        "fitted_digest": contract.fitted_digest or digest_of_fitted(model.fitted),
        "profile": _of_inputs(contract.profile, inputs, policy),
        "rules": _plain_rules(contract.rules) if isinstance(contract.rules, Rules) else contract.rules,
        "recalibration": (update := contract.recalibration)
        and update.model_copy(update={"profile": _of_inputs(update.profile, inputs, policy)}),
    }
    return replace(model, contract=contract.model_copy(update=changes))


def _of_inputs(profile: Profile, inputs: set[str], policy: DisclosurePolicy) -> Profile:
    """At home, variables that the model does not use are watched for drift too."""

    def masked(bins: Distribution) -> Distribution:
        return bins.model_copy(update={"counts": tuple(hide_small(np.array(bins.counts), policy).tolist())})

    return profile.model_copy(
        update={
            "variables": {name: masked(bins) for name, bins in profile.variables.items() if name in inputs},
            "units": {name: unit for name, unit in profile.units.items() if name in inputs},
            "risk": masked(profile.risk),
            "fitted_risk": masked(profile.fitted_risk),
            "smallest_count": max(profile.smallest_count, policy.smallest_count),
        }
    )


def _plain_rules(rules: Rules) -> Rules:
    """Of the other columns' names, only those that could be taken for an input's are needed.

    A line that excludes a stretch between two bounds may be there to single out one patient's value or day.
    """
    exclude = {name: line for name, line in rules.exclude.items() if line.min is None or line.max is None}
    kept = rules.model_copy(update={"exclude": exclude}).restricted_to(rule.name for rule in rules.predictors)
    keys = {key for rule in kept.variables for key in (name_key(rule.name), *rule.aliases)}
    ignored = [name for name in kept.ignored if keys & {name_key(name), name_key(split_unit(name)[0])}]
    return kept.model_copy(update={"ignored": tuple(ignored)})
