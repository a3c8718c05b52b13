"""Outcomes that would be read wrongly, or that leave nothing to learn."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from hoofbeat.cohort import Note
from hoofbeat.data.cells import Texts
from hoofbeat.data.extracts.assembling import CohortPart
from hoofbeat.data.extracts.people import are_personal_names
from hoofbeat.data.harmonising.outcomes import classify, labels_of, says_no
from hoofbeat.data.problems import Problem, listed, yaml_text
from hoofbeat.errors import counted
from hoofbeat.study.schema import ExtractsStudy


def check(study: ExtractsStudy, parts: list[CohortPart]) -> Iterator[Problem | Note]:
    by_site: dict[str, Counter[str]] = defaultdict(Counter)
    development: Counter[str] = Counter()
    for part in parts:
        labels = part.table.outcome_labels
        assert labels is not None
        for site, rows in part.by_site(np.flatnonzero(~part.file.is_comparator)):
            by_site[site].update(_tally(labels, rows))
        development.update(_tally(labels, part.kept & part.file.shapes_rules))
    if problem := _unclear(study, by_site) or _one_class(study, development):
        yield problem
        return
    yield from _spelt_otherwise(study, by_site)
    yield from _unlisted(study, sum(by_site.values(), Counter()), parts)


def _tally(labels: Texts, rows: np.ndarray) -> dict[str, int]:
    counts = Texts(labels.codes[rows], labels.texts).counts()
    return {labels.texts[code]: int(counts[code]) for code in np.flatnonzero(counts)}


def common_labels(counts: Counter[str], study: ExtractsStudy) -> str:
    """A rare value could be one patient's. So could one of very many, if a column of names was given by mistake."""
    fewest = max(study.privacy.smallest_count, counts.total() / 20 if len(counts) > 20 else 0)
    are_names = are_personal_names(study.data.outcome.column, counts)
    common = sorted(label for label, count in counts.items() if count >= fewest and not are_names)
    rare = len(counts) - len(common)
    shown = listed([yaml_text(label) for label in common])
    return " and ".join(filter(None, [shown, counted(rare, "rare value") * bool(rare)]))


def _unclear(study: ExtractsStudy, by_site: dict[str, Counter[str]]) -> Problem | None:
    outcome = study.data.outcome
    if outcome.positive or outcome.negative:
        return None
    for site, counts in by_site.items():
        if any(np.isnan(classify(label, outcome)) for label in counts):
            fix = f"Say which: `outcome: {{column: {yaml_text(outcome.column)}, positive: [...]}}`."
            cause = f"it is not clear which values mean a case. It has {common_labels(counts, study)}."
            return Problem(cause, fix, site, outcome.column)
    return None


def _one_class(study: ExtractsStudy, counts: Counter[str]) -> Problem | None:
    outcome = study.data.outcome
    classes = {classify(label, outcome) for label in counts}
    if classes >= {0, 1}:
        return None
    if not counts:
        fix = (
            "Check `include`, `exclude`, `outcome.positive` and `outcome.negative`, and that the outcome is filled in."
        )
        return Problem("no development row is left.", fix, column=outcome.column)
    cause = f"the development rows are all of one class, with no {'controls' if 1 in classes else 'cases'}."
    fix = f"Check `outcome.positive`, `include` and `external`. The rows have {common_labels(counts, study)}."
    return Problem(cause, fix, column=outcome.column)


def _spelt_otherwise(study: ExtractsStudy, by_site: dict[str, Counter[str]]) -> Iterator[Problem]:
    """A site that writes yes and no where the study expects 1 would seem to have only controls."""
    outcome = study.data.outcome
    with_cases = [site for site, counts in by_site.items() if any(classify(label, outcome) == 1 for label in counts)]
    known = {label for site in with_cases for label in by_site[site]} | labels_of(outcome.negative)
    for site, counts in by_site.items():
        strange = Counter(
            {label: count for label, count in counts.items() if label not in known and not says_no(label)}
        )
        if site not in with_cases and strange.total() > max(counts.total() * 0.05, 2):
            cause = f"it has no case, and values that no site with cases has: {common_labels(strange, study)}."
            fix = "Add those that mean a case to `outcome.positive`. If none does, list controls in `outcome.negative`."
            yield Problem(cause, fix, site, outcome.column)


def _unlisted(study: ExtractsStudy, counts: Counter[str], parts: list[CohortPart]) -> Iterator[Problem | Note]:
    """Whatever is not listed as positive counts as a control, so a slip in that list would mislabel cases."""
    outcome = study.data.outcome
    seen = {label for part in parts if part.table.outcome_labels for label in part.table.outcome_labels.texts}
    controls = Counter({label: count for label, count in counts.items() if classify(label, outcome) == 0})
    are_mixed = len(controls) > 1 and not outcome.negative
    named = labels_of([*(outcome.positive or ()), *(outcome.negative or ()), *outcome.comparators])
    unseen = listed(sorted(named - seen - {"1", "0", "true", "false"}))
    if unseen and are_mixed:
        others = common_labels(controls, study)
        cause = f"the study lists {unseen}, which no row has, while all these count as controls: {others}."
        fix = "Correct the spelling in `outcome`, or list the controls in `outcome.negative`."
        yield Problem(cause, fix, column=outcome.column)
    elif unseen:
        yield Note(f"The study lists values that no row has: {unseen}.", "warning", variable=outcome.column)
    elif are_mixed:
        text = f"All these count as controls: {common_labels(controls, study)}. `outcome.negative` would narrow them."
        yield Note(text, "warning", variable=outcome.column)
