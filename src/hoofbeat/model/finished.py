"""The finished model: a raw extract in, risks out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from hoofbeat.cohort import Cohort, Features
from hoofbeat.data.harmonising import Harmonised, harmonise
from hoofbeat.data.harmonising.rules import Rules
from hoofbeat.data.names import name_key
from hoofbeat.data.records.rules import EventRules
from hoofbeat.errors import InputError
from hoofbeat.methods.preparation.scaling import rounded_bounds
from hoofbeat.model.contract import Contract
from hoofbeat.model.row_notes import doubts
from hoofbeat.search.risk_model import RiskModel
from hoofbeat.study.extracts import Extract
from hoofbeat.study.schema import Study
from hoofbeat.validation.drift.comparison import Drift, compare, profile
from hoofbeat.validation.measures.population import shift_risk

if TYPE_CHECKING:
    from hoofbeat.search.results import SearchResult

_CONTRACT, _FITTED = "contract.json", "fitted"


@dataclass(frozen=True)
class Model:
    contract: Contract
    fitted: RiskModel

    @classmethod
    def build(cls, study: Study, cohort: Cohort, rules: Rules | EventRules, search_result: "SearchResult") -> Self:
        """Reads the development rows alone."""
        fitted, development = search_result.model, cohort.take(cohort.positions("development"))
        features, used = development.features, set(fitted.inputs)
        inputs = tuple(variable for variable in cohort.variables if variable.name in used)
        # Every plain variable is watched for drift, but of thousands of codes only those that the model uses.
        watched = [
            variable for variable in cohort.variables if variable.name in used or variable.name in features.dense
        ]
        held_out, own, threshold = (
            _corrected(risk, fitted.case_share, study.prevalence)
            for risk in (search_result.development_risk, fitted.risk(features), fitted.threshold)
        )
        kept: Rules | EventRules
        if isinstance(rules, Rules):
            kept = _without_ids(rules, study).restricted_to(used)
        else:
            kept = rules.recalibrated(development, search_result.development_risk).restricted_to(used)
        numbers = features.dense[[name for name in features.dense if name in used]].select_dtypes("number")
        contract = Contract(
            study=study.name,
            inputs=inputs,
            levels={name: tuple(levels) for name, levels in fitted.levels.items() if name in used},
            ranges=_ranges(numbers),
            flags=tuple(numbers.columns[(numbers.isin([0, 1]) | numbers.isna()).all()]),
            rules=kept if isinstance(kept, Rules) else None,
            event_rules=kept if isinstance(kept, EventRules) else None,
            case_share=fitted.case_share,
            prevalence=study.prevalence,
            threshold=threshold,
            profile=profile(features, watched, held_out, development.clusters(), own),
        )
        return cls(contract, fitted)

    def save(self, folder: Path) -> None:
        (folder / _FITTED).mkdir(parents=True, exist_ok=True)
        self.contract.save(folder / _CONTRACT)
        self.fitted.save(folder / _FITTED)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(Contract.load(folder / _CONTRACT), RiskModel.load(folder / _FITTED))

    @property
    def threshold(self) -> float:
        return self.contract.threshold

    @property
    def holds_rows(self) -> bool:
        return self.fitted.holds_rows

    @property
    def assumption(self) -> str:
        """The sentence that goes with every risk that is shown."""
        source = "the study's prevalence" if self.contract.prevalence else "as in the development data"
        return f"Risks assume that {100 * self.contract.assumed_prevalence:.3g}% of patients are cases ({source})."

    def risk(self, features: Features) -> np.ndarray:
        """Corrected to the study's prevalence, if it has one."""
        return self.on_scale(self.fitted.log_odds(features))

    def on_scale(self, log_odds: Any) -> Any:
        """The risks that the fitted model's log-odds stand for."""
        return _corrected(expit(log_odds), self.contract.case_share, self.contract.prevalence)

    def require_extracts(self) -> Rules:
        if self.contract.rules is None:
            raise InputError(
                f"{self.contract.study!r} was trained on dated records, so it cannot take a table or a form."
                " Use `hoofbeat predict STUDY --as-of DATE`, or `hoofbeat monitor STUDY --since DATE`."
            )
        return self.contract.rules

    def harmonise(self, raw: pd.DataFrame, extract: Extract | None = None) -> Harmonised:
        return harmonise(raw, self.require_extracts(), extract)

    def score(self, harmonised: Harmonised, absent: Sequence[str] = ()) -> pd.DataFrame:
        """Every row's note names the `absent` inputs, for which a column was expected."""
        risk = self.risk(harmonised.features)
        return pd.DataFrame(
            {
                "risk": risk,
                "above_threshold": risk >= self.threshold,
                "assumed_prevalence": self.contract.assumed_prevalence,
                "note": doubts(self.contract, harmonised.features, harmonised.doubts, absent),
            }
        )

    def predict(self, raw: pd.DataFrame, extract: Extract | None = None) -> pd.DataFrame:
        """One row for each row of `raw`, under the same index."""
        harmonised = self.harmonise(raw, extract)
        return self.score(harmonised, harmonised.absent).set_axis(raw.index)

    def drift(self, features: Features, patients: Any = None) -> Drift:
        """`patients` says which rows belong together, if any do."""
        return compare(self.contract.profile, features, self.risk(features), patients)


def _corrected(risk: Any, case_share: float, prevalence: float | None) -> Any:
    return risk if prevalence is None else shift_risk(risk, case_share, prevalence)


def _without_ids(rules: Rules, study: Study) -> Rules:
    """A study may choose its rows by listing their IDs, and a model is shared."""
    ids = {name_key(name) for name in (getattr(study.data, "patient", None), *study.data.ignore) if name}
    include, exclude = (
        {name: criterion for name, criterion in criteria.items() if name_key(name) not in ids}
        for criteria in (rules.include, rules.exclude)
    )
    return rules.model_copy(update={"include": include, "exclude": exclude})


def _ranges(numbers: pd.DataFrame) -> dict[str, tuple[float, float]]:
    lows, highs = rounded_bounds(numbers.min().to_numpy(float), numbers.max().to_numpy(float))
    # A skewed lab's range would start at 0, and so take in a value in a smaller unit. Keep its first digit.
    least = 0.99 * numbers.min().to_numpy(float)
    step = 10 ** np.floor(np.log10(np.where(least > 0, least, 1)))
    lows = np.maximum(lows, np.floor(least / step) * step, where=least > 0, out=lows)
    # Twelve digits drop the noise that a step such as 0.1 leaves, which could put a bound inside the range.
    return {name: (float(f"{lo:.12g}"), float(f"{hi:.12g}")) for name, lo, hi in zip(numbers, lows, highs, strict=True)}
