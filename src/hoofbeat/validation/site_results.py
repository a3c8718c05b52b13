"""Reads the sites out of several runs' summaries, which must judge one model and have no site twice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import isclose
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError, model_validator

from hoofbeat.errors import InputError
from hoofbeat.validation.estimates import Estimate, Z
from hoofbeat.validation.measures.catalogue import LABELS
from hoofbeat.validation.measures.pooling import SCALES, Role, SiteFigures

_SAME_PATIENTS = ("auc", "brier", "log_loss")
"""One model gives the same value of all of these only on the same patients."""
_LARGEST = 1e12
_Figure = Annotated[float, Field(ge=-_LARGEST, le=_LARGEST)]


class _Part(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, frozen=True)


class _Measure(_Part):
    value: _Figure | None
    ci: tuple[_Figure, _Figure] | None = None
    se: Annotated[float, Field(ge=0, le=1)] | None = None
    reason: str | None = None

    @property
    def estimate(self) -> Estimate:
        low, high = self.ci or (None, None)
        return Estimate(self.value, low, high, self.se, self.reason)


class _Site(_Part):
    rows: NonNegativeInt | None
    cases: NonNegativeInt | None
    used_for_promotion: bool = False
    absent: list[str] | None = None
    has_se: bool
    may_be_sampled: bool
    measures: dict[str, _Measure]

    @model_validator(mode="before")
    @classmethod
    def _gather_measures(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        is_case_control, names = given.get("case_control"), {key: key for key in LABELS}
        names |= {"observed_over_expected": "observed_over_expected_at_prevalence"} if is_case_control else {}
        measures = {
            key: {"value": given[name]} | {part: given.get(f"{name}_{part}") for part in ("ci", "se", "reason")}
            for key, name in names.items()
            if name in given
        }
        flags = {"has_se": "auc_se" in given, "may_be_sampled": "ppv_at_prevalence" in given and not is_case_control}
        return given | flags | {"measures": measures}

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        for key in SCALES:
            if (measure := self.measures.get(key)) is None:
                raise ValueError(f"{key} is missing")
            if measure.value is not None:
                low, high = measure.ci or (measure.value, measure.value)
                floor, ceiling = {"auc": (0, 1), "observed_over_expected": (0, _LARGEST)}.get(key, (low, high))
                if not floor <= low <= measure.value <= high <= ceiling:
                    raise ValueError(f"{key} is impossible, or outside its interval")
        return self

    def estimates(self) -> dict[str, Estimate]:
        found = {key: measure.estimate for key, measure in self.measures.items()}
        return found if self.has_se else found | {"auc": replace(found["auc"], se=_se_from_interval(found["auc"]))}


def _se_from_interval(auc: Estimate) -> float | None:
    """Release 0.1 wrote no standard error. Its interval is DeLong's, but for an end that was cut off or widened."""
    if auc.value is None or auc.low is None or auc.high is None:
        return None
    reaches = [abs(end - auc.value) for end in (auc.low, auc.high) if 0 < end < 1]
    return min(reaches) / Z if reaches else None


class _Model(_Part):
    name: str
    version: int | None = None
    digest: str | None = None


class _LeftOut(_Part):
    sites: dict[str, _Site] = Field(default_factory=dict)
    on_model_scale: bool | None = None


class _HeldOut(_Site):
    scheme: str


class _Summary(_Part):
    model: _Model
    rows: NonNegativeInt
    cases: NonNegativeInt | None
    threshold: float
    assumed_prevalence: Annotated[float, Field(gt=0, lt=1)]
    external: dict[str, _Site]
    leave_one_site_out: _LeftOut = _LeftOut()
    cv: _HeldOut | None = None

    @property
    def left_out_on_model_scale(self) -> bool:
        if (said := self.leave_one_site_out.on_model_scale) is not None:
            return said
        # Release 0.1 did not say whether the study had a `prevalence`.
        return self.cases is None or isclose(self.assumed_prevalence * self.rows, self.cases, rel_tol=0.01)

    def has_model_of(self, other: Self) -> bool:
        """Release 0.1 wrote no digest, but two models hardly ever share every digit of their threshold."""
        ours, theirs = self.model, other.model
        if ours.digest and theirs.digest:
            return ours.digest == theirs.digest
        scales = (self.threshold, other.threshold), (self.assumed_prevalence, other.assumed_prevalence)
        versions = {ours.version, theirs.version} - {None}
        return ours.name == theirs.name and len(versions) < 2 and all(isclose(*pair) for pair in scales)

    @property
    def model_text(self) -> str:
        model = self.model
        digest = f"digest {model.digest}, " * bool(model.digest)
        return (
            repr(model.name)
            + f" version {model.version}" * bool(model.version)
            + f" ({digest}threshold {self.threshold:.6g})"
        )


@dataclass(frozen=True)
class ReportedSite:
    figures: SiteFigures
    source: str
    """What messages call the result that it came in."""
    rows: int | None
    cases: int | None
    used_for_promotion: bool
    absent: list[str]
    """The model's inputs that the site has no value of."""
    has_exact_se: bool
    may_be_sampled: bool
    """Whether its study had a `prevalence` or matched controls, so that its share of cases may be set by design."""

    @property
    def name(self) -> str:
        return self.figures.name

    @property
    def is_external(self) -> bool:
        return self.figures.role == "external"

    def has_patients_of(self, other: Self) -> bool:
        pairs = [
            [site.figures.measures.get(key, Estimate(None)).value for site in (self, other)] for key in _SAME_PATIENTS
        ]
        known = [(ours, theirs) for ours, theirs in pairs if ours is not None and theirs is not None]
        return bool(known) and (self.rows, self.cases) == (other.rows, other.cases) and all(isclose(*p) for p in known)


@dataclass(frozen=True)
class SiteResults:
    """Several runs' results for one model."""

    model: dict[str, Any]
    threshold: float
    assumed_prevalence: float
    sites: list[ReportedSite]
    development: ReportedSite | None
    """A training's figures on its own sites' held-out patients. They are for comparison, and enter no pool."""
    sources: int
    all_have_digests: bool


def join_results(summaries: Mapping[str, Any], names: Mapping[str, str]) -> SiteResults:
    """Both mappings go by what messages call each result. `names` has the hospital's name, for some of them."""
    read = {source: _read(source, summary) for source, summary in summaries.items()}
    for (source, one), (other_source, other) in combinations(read.items(), 2):
        if not one.has_model_of(other):
            raise InputError(
                f"These are results of different models: {source} has {one.model_text}, and {other_source} has "
                f"{other.model_text}. A retrained or recalibrated version is another model. Validate one exported "
                "folder at every hospital."
            )
    sites: list[ReportedSite] = []
    for source, summary in read.items():
        own = _sites_of(source, summary, names.get(source))
        if summary.external:  # two trainings of one model have the same development sites, which count once
            own = [site for site in own if site.is_external or not any(_is_repeat(site, known) for known in sites)]
        _refuse_repeats(own, sites)
        sites += own
    first = max(read.values(), key=lambda summary: bool(summary.model.digest))
    sites.sort(key=lambda site: site.is_external)
    development = next((_development(source, summary.cv) for source, summary in read.items() if summary.cv), None)
    have_digests = all(summary.model.digest for summary in read.values())
    model = first.model.model_dump()
    return SiteResults(model, first.threshold, first.assumed_prevalence, sites, development, len(read), have_digests)


def _read(source: str, summary: Any) -> _Summary:
    if isinstance(summary, dict) and "pooled_results" in summary:
        raise InputError(f"{source} was written by `hoofbeat pool`. Give the results that it was made from instead.")
    if not isinstance(summary, dict) or not summary.keys() >= {"external", "model"}:
        raise InputError(f"The summary.json of {source} was not written by `hoofbeat validate` or `hoofbeat train`.")
    try:
        return _Summary.model_validate(summary)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(str(step) for step in first["loc"] if step not in ("measures", "value"))
        cause = first["msg"].removeprefix("Value error, ")
        raise InputError(f"The summary.json of {source} is damaged at {place!r} ({cause}). Ask for it again.") from None


def _reported(source: str, site: _Site, name: str, role: Role, on_model_scale: bool = True) -> ReportedSite:
    figures = SiteFigures(name, role, site.estimates(), on_model_scale)
    counts, absent = (site.rows, site.cases), site.absent or []
    return ReportedSite(figures, source, *counts, site.used_for_promotion, absent, site.has_se, site.may_be_sampled)


def _development(source: str, held_out: _HeldOut) -> ReportedSite:
    name = "Development, " + ("cross-validated" if held_out.scheme == "cv" else "held out")
    return _reported(source, held_out, name, "development")


def _sites_of(source: str, summary: _Summary, hospital: str | None) -> list[ReportedSite]:
    sites = [
        _reported(source, site, name, "left out in turn", summary.left_out_on_model_scale)
        for name, site in summary.leave_one_site_out.sites.items()
    ]
    for name, site in summary.external.items():
        if hospital:
            name = hospital if len(summary.external) == 1 else f"{hospital}: {name}"
        sites.append(_reported(source, site, name, "external"))
    return sites


def _is_repeat(site: ReportedSite, known: ReportedSite) -> bool:
    return not known.is_external and site.name == known.name


def _refuse_repeats(new: Sequence[ReportedSite], known: Sequence[ReportedSite]) -> None:
    pairs = [(earlier, site) for site in new for earlier in known]
    for earlier, site in pairs:
        if site.has_patients_of(earlier):
            raise InputError(
                f"The same site comes twice: {earlier.name!r} in {earlier.source} and {site.name!r} in {site.source} "
                "have the same counts and figures, and so the same patients. Leave one of them out."
            )
    for earlier, site in pairs:
        if _letters(site.name) == _letters(earlier.name):
            renamed = site if site.is_external else earlier
            raise InputError(
                f"The same site comes twice: both {earlier.source} and {site.source} have {site.name!r}. If that is "
                "one hospital, leave one result out. If they are two hospitals whose files had the same name, tell "
                f"them apart with `--name {renamed.source}=NAME` (from Python, `names`)."
            )


def _letters(name: str) -> str:
    return " ".join(name.casefold().replace("_", " ").split())
