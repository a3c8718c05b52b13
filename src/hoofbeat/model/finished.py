"""The finished model: a raw extract in, risks out."""

import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import expit, logit

from hoofbeat.cohort import Cohort, Features
from hoofbeat.data.extracts.new_files import refuse_unusable_columns
from hoofbeat.data.harmonising import Harmonised, harmonise
from hoofbeat.data.harmonising.rules import Rules
from hoofbeat.data.problems import listed
from hoofbeat.data.records.loading.population import sex_label
from hoofbeat.data.records.rules import AGE, SEX, EventRules
from hoofbeat.errors import InputError
from hoofbeat.methods.trust import Trust
from hoofbeat.model.contract import Contract, at_prevalence
from hoofbeat.model.drafting import draft_contract
from hoofbeat.model.fitted_format import digest_of_fitted, load_fitted, save_fitted
from hoofbeat.model.misreading import refuse_misread_inputs
from hoofbeat.model.risk_range import risk_ranges
from hoofbeat.model.row_notes import row_notes
from hoofbeat.search.risk_model import RiskModel
from hoofbeat.study.extracts import Extract
from hoofbeat.study.schema import Study
from hoofbeat.study.variables import VariableKeys
from hoofbeat.validation.drift.comparison import Drift, compare
from hoofbeat.workspace import protect

if TYPE_CHECKING:
    from hoofbeat.search.results import SearchResult

_CONTRACT, _FITTED, BASELINES = "contract.json", "fitted", "baselines"
_NO_BAND = "no band, since values that are not known could change it"
_DAMAGE = (FileNotFoundError, EOFError, ValueError, LookupError, TypeError, BadZipFile, zlib.error)


@dataclass(frozen=True)
class Model:
    contract: Contract
    fitted: RiskModel
    baselines: Mapping[str, RiskModel] = field(default_factory=dict)
    """Those of its training that read only its own inputs, so that any validation can compare it with them."""

    @classmethod
    def build(cls, study: Study, cohort: Cohort, rules: Rules | EventRules, search_result: "SearchResult") -> Self:
        used = set(search_result.model.inputs)
        baselines = {name: one for name, one in search_result.baselines.items() if used.issuperset(one.inputs)}
        return cls(draft_contract(study, cohort, rules, search_result), search_result.model, baselines)

    def save(self, folder: Path) -> None:
        if self.holds_rows:
            protect(folder / _FITTED)
        save_fitted(self.fitted, folder / _FITTED)
        if self.baselines:
            save_fitted(dict(self.baselines), folder / BASELINES)
        self.contract.save(folder / _CONTRACT)

    @staticmethod
    def is_saved_in(folder: Path) -> bool:
        return (folder / _CONTRACT).exists()

    @classmethod
    def load(cls, folder: Path, trust: Trust = (), with_baselines: bool = True) -> Self:
        """`trust` names any types beyond scikit-learn's own that the model may hold, as HOOFBEAT_TRUST does."""
        try:
            contract, fitted = Contract.load(folder / _CONTRACT), load_fitted(folder / _FITTED, trust)
            has_baselines = with_baselines and (folder / BASELINES).exists()
            return cls(contract, fitted, load_fitted(folder / BASELINES) if has_baselines else {})
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError(
                f"The model's files are damaged or incomplete ({type(error).__name__}). Restore them from a backup,"
                " choose another version with --model, or train again."
            ) from None

    @cached_property
    def digest(self) -> str:
        """Names what was fitted, with its scale of risks and its threshold. Saving and exporting do not change it."""
        scale = [f"{value:.9g}" for value in (self.threshold, *self.on_scale(np.array([-2.0, 0.0, 2.0])))]
        fitted = self.contract.fitted_digest or digest_of_fitted(self.fitted)
        return sha256(" ".join([fitted, *scale]).encode()).hexdigest()[:16]

    @property
    def original_digest(self) -> str:
        """Shared by a model and all its recalibrations, which put patients in the same order."""
        return self.contract.recalibration.original.digest if self.contract.recalibration else self.digest

    @property
    def threshold(self) -> float:
        return self.contract.threshold

    @property
    def holds_rows(self) -> bool:
        return self.fitted.holds_rows

    @property
    def takes_tables(self) -> bool:
        """False for a model of dated records, whose features no raw table holds."""
        return isinstance(self.contract.rules, Rules)

    @property
    def outcome(self) -> str | None:
        """What a risk is the risk of."""
        return self.contract.outcome.text if self.contract.outcome else None

    @property
    def assumption(self) -> str:
        """The sentence that goes with every risk that is shown."""
        if update := self.contract.recalibration:
            source = "the study's prevalence; " * update.is_stated_prevalence + f"recalibrated on {update.where}"
        else:
            source = "the study's prevalence" if self.contract.prevalence else "as in the development data"
        return f"Risks assume that {100 * self.contract.assumed_prevalence:.3g}% of patients are cases ({source})."

    def risk(self, features: Features) -> np.ndarray:
        """Corrected to the study's prevalence, if it has one, and recalibrated, if it has been."""
        return self.on_scale(self.fitted.log_odds(features))

    def on_scale(self, log_odds: Any, offsets: np.ndarray | None = None) -> Any:
        """The risks that the fitted model's log-odds stand for. A matched design's `offsets` give the population's."""
        risk = at_prevalence(expit(log_odds), self.contract.case_share, self.contract.prevalence)
        if update := self.contract.recalibration:
            risk = update.apply(risk)
        return risk if offsets is None else expit(logit(risk) + self.population_shift + offsets)

    def risks_of_people(
        self, features: Features, offsets: np.ndarray | None, shift: np.ndarray | float = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """For dated records: each person's risk, and the one that the threshold and the bands are held against.

        A matched design's were chosen among matched people, so they mark those who are unusual for their sex and age.
        `shift` is in log-odds, for those who are part of the way through their own window.
        """
        log_odds = self.fitted.log_odds(features)
        risk = self.on_scale(log_odds, offsets)
        if offsets is not None:
            return risk, np.where(np.isnan(risk), np.nan, self.on_scale(log_odds))
        risk = np.where(shift == 0, risk, expit(logit(risk) + shift))
        return risk, risk

    def band(self, risk: Any) -> np.ndarray:
        """For risks as `predict` gives them: `rule_out`, `intermediate` or `rule_in`.

        With only one of the two thresholds, the rest are `not_ruled_out` or `not_ruled_in`.
        """
        if not self.contract.bands:
            raise InputError("This model has no bands. Give the study `thresholds`, and train it again.")
        return self.contract.bands.of(risk)

    def band_column(self, risk: np.ndarray) -> dict[str, np.ndarray]:
        """For a table of risks. It is empty if the model has no bands."""
        return {"band": self.band(risk)} if self.contract.bands else {}

    @property
    def population_shift(self) -> float:
        """Added to a matched design's offsets. They hold the study's prevalence, which `risk` has too."""
        contract = self.contract
        shift = logit(contract.case_share) - logit(contract.prevalence or contract.case_share)
        return float(shift) + (contract.recalibration.population_shift if contract.recalibration else 0)

    def explain(self, features: Features) -> tuple[pd.DataFrame, float]:
        """SHAP values (rows by inputs), and a base risk. Its log-odds plus a row's values are those of `risk`."""
        effects, base = self.fitted.explain(features)
        update = self.contract.recalibration
        return effects * (update.slope if update else 1), float(self.on_scale(base))

    def require_extracts(self) -> Rules:
        if not isinstance(self.contract.rules, Rules):
            raise InputError(
                f"{self.contract.study!r} was trained on dated records, so it cannot take a table or a form."
                " Use `hoofbeat predict STUDY --as-of DATE`, or `hoofbeat monitor STUDY --since DATE`."
            )
        return self.contract.rules

    def harmonise(self, raw: pd.DataFrame, extract: Extract | None = None) -> Harmonised:
        return harmonise(raw, self.require_extracts(), extract)

    def score(self, harmonised: Harmonised, absent: Sequence[str] = (), with_ranges: bool = False) -> pd.DataFrame:
        """Every row's note names the `absent` inputs, for which a column was expected.

        `with_ranges` adds the column `range`, with each row's `RiskRange` or None.
        """
        risk = self.risk(features := harmonised.features)
        ranges = risk_ranges(self, features, risk) if with_ranges or self.contract.bands else []
        columns: dict[str, Any] = {"risk": risk, "above_threshold": risk >= self.threshold}
        notes = row_notes(self.contract, self.fitted, features, risk, harmonised.row_notes, absent, harmonised.numbers)
        if self.contract.bands:
            ends = [(span.low, span.high) if span else (own, own) for span, own in zip(ranges, risk, strict=True)]
            lowest, highest = map(self.band, np.reshape(ends, (-1, 2)).T)
            is_open = lowest != highest
            columns["band"] = pd.Series(lowest, dtype=object).mask(is_open, None)
            notes[is_open] = [f"{note}; " * bool(note) + _NO_BAND for note in notes[is_open]]
        columns |= {"assumed_prevalence": self.contract.assumed_prevalence, "note": notes}
        return pd.DataFrame(columns | ({"range": ranges} if with_ranges else {}))

    def predict(self, raw: pd.DataFrame, extract: Extract | None = None, differ: Collection[str] = ()) -> pd.DataFrame:
        """Scores a table of raw values, which are harmonised as the training data was.

        Parameters
        ----------
        raw : DataFrame
            A column for each input. A unit may stand in its name, as in "CRP (mg/dL)". A model of dated records
            takes the features of `hoofbeat.check`'s table. A blank says that the test was not done. For "pending",
            an unusable value or an absent column, the risk is averaged over what the value could be.
        extract : Extract, optional
            How the table is written, as an entry of the study's `extracts` says.
        differ : list of str, optional
            Inputs whose values really are unlike the development data's. Otherwise a column that seems to be in
            another unit or coding raises `InputError`.

        Returns
        -------
        DataFrame
            `risk`, `above_threshold`, `assumed_prevalence` and `note`, under the index of `raw`. If the study had
            `thresholds`, also `band`, which is None where values that are not known could change it.

        Examples
        --------
        >>> model.predict(pd.DataFrame({"age": [61], "crp": ["<0.5"]}))["risk"]  # doctest: +SKIP
        """
        if not self.takes_tables:
            return self._predict_from_features(raw)
        harmonised = self.harmonise(raw, extract)
        refuse_unusable_columns(harmonised, VariableKeys().max_unusable, differ)
        refuse_misread_inputs(self, harmonised.features, harmonised.stated_units, differ, "The table")
        return self.score(harmonised, harmonised.absent).set_axis(raw.index)

    def _predict_from_features(self, table: pd.DataFrame) -> pd.DataFrame:
        if absent := [name for name in self.contract.columns if name not in table]:
            raise InputError(f"The table has no column for {listed(absent)}.")
        inputs = table[list(self.contract.columns)].reset_index(drop=True)
        names = [name for name, kind in self.contract.columns.items() if kind == "number"]  # any may be a code's
        numbers = inputs[names].apply(pd.to_numeric, errors="coerce").astype(float)
        if unread := [name for name in names if (numbers[name].isna() & inputs[name].notna()).any()]:
            raise InputError(f"{listed(unread)} must hold numbers or blanks, as `hoofbeat check --out` writes them.")
        inputs[names] = numbers
        if SEX in inputs:
            inputs[SEX] = inputs[SEX].astype("str").map(sex_label, na_action="ignore")
        features = Features(inputs, csr_array(numbers.fillna(0).to_numpy(float)), tuple(numbers))
        offsets, rules = None, self.contract.rules
        if self.contract.predicts_population and isinstance(rules, EventRules):
            people = inputs.reindex(columns=[SEX, AGE])
            offsets = rules.offsets(pd.Categorical(people[SEX]), people[AGE].to_numpy(float))
        risk, judged = self.risks_of_people(features, offsets)
        return pd.DataFrame({"risk": risk, **self.band_column(judged)}, index=table.index)

    def drift_by_site(self, cohort: Cohort) -> dict[str, Drift]:
        """Of the cohort's external rows."""
        external = cohort.take(cohort.positions("external"))
        parts = {site: external.take(rows) for site, rows in external.rows.groupby("site", sort=False).indices.items()}
        return {site: self.drift(part.features, part.clusters()) for site, part in parts.items()}

    def drift(self, features: Features, patients: Any = None) -> Drift:
        """`patients` says which rows belong together, if any do."""
        return compare(self.contract.profile, features, self.risk(features), patients)
