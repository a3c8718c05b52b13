"""The registered model that answers for a study."""

from hoofbeat.data.source import source_of
from hoofbeat.errors import InputError
from hoofbeat.model.finished import Model
from hoofbeat.registry.versions import BY_ALIAS, Which, load_model
from hoofbeat.study.schema import Study


def model_for(study: Study, which: Which = None) -> tuple[Model, int]:
    """An alias is refused if its model predicts another outcome. Whoever gives a number has chosen that version."""
    model, version = load_model(study.name, which)
    if which in BY_ALIAS and (conflict := outcome_conflict(study, model, version)):
        raise InputError(
            f"{conflict}. If this is another study, give it a `name` of its own and train it. If the outcome was"
            f" redefined, train again and promote with --override. To use it as it is, pass --model {version}."
        )
    return model, version


def outcome_conflict(study: Study, model: Model, version: int) -> str | None:
    recorded, defined = model.contract.outcome, source_of(study).outcome()
    if recorded is None or recorded.key == defined.key:
        return None
    return f"{study.name!r} version {version} predicts “{recorded.text}”, but this study's outcome is “{defined.text}”"
