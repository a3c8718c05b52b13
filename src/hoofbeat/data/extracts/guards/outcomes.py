"""Outcomes that would be read wrongly, or that leave nothing to learn."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from hoofbeat.cohort import SMALLEST_COUNT, Note
from hoofbeat.data.cells import Texts
from hoofbeat.data.extracts.assembling import CohortPart
from hoofbeat.data.harmonising.outcomes import classify, labels_of, says_no
from hoofbeat.data.problems import Problem, listed, yaml_text
from hoofbeat.errors import counted
from hoofbeat.study.extracts import Outcome
from hoofbeat.study.schema import ExtractsStudy


def check(study: ExtractsStudy, parts: list[CohortPart]) -> Iterator[Problem | Note]:
    outcome = study.data.outcome
    assert outcome is not None
    by_site: dict[str, Counter[str]] = defaultdict(Counter)
    development: Counter[str] = Counter()
    for part in parts:
        labels = part.table.outcome_labels
        assert labels is not None
        for site, rows in part.by_site(np.flatnonzero(~part.file.is_comparator)):
            by_site[site].update(_tally(labels, rows))
        development.update(_tally(labels, part.kept & part.file.shapes_rules))
    if problem := _unclear(outcome, by_site) or _one_class(outcome, development):
        yield problem
        return
    yield from _spelt_otherwise(outcome, by_site)
    yield from _unlisted(outcome, sum(by_site.values(), Counter()), parts)


def _tally(labels: Texts, rows: np.ndarray) -> dict[str, int]:
    counts = Texts(labels.codes[rows], labels.texts).counts()
    return {labels.texts[code]: int(counts[code]) for code in np.flatnonzero(counts)}


def common_labels(counts: Counter[str]) -> str:
    """A rare value could be one patient's, or an ID if the wrong column was named."""
    common = sorted(label for label, count in counts.items() if count >= SMALLEST_COUNT)
    rare = len(counts) - len(common)
    shown = listed([yaml_text(label) for label in common])
    return " and ".join(filter(None, [shown, counted(rare, "rare value") * bool(rare)]))


def _unclear(outcome: Outcome, by_site: dict[str, Counter[str]]) -> Problem | None:
    if outcome.positive or outcome.negative:
        return None
    for site, counts in by_site.items():
        if any(np.isnan(classify(label, outcome)) for label in counts):
            fix = f"Say which: `outcome: {{column: {yaml_text(outcome.column)}, positive: [...]}}`."
            cause = f"it is not clear which values mean a case. It has {common_labels(counts)}."
            return Problem(cause, fix, site, outcome.column)
    return None


def _one_class(outcome: Outcome, counts: Counter[str]) -> Problem | None:
    classes = {classify(label, outcome) for label in counts}
    if classes >= {0, 1}:
        return None
    if not counts:
        fix = (
            "Check `include`, `exclude`, `outcome.positive` and `outcome.negative`, and that the outcome is filled in."
        )
        return Problem("no development row is left.", fix, column=outcome.column)
    cause = f"the development rows are all of one class, with no {'controls' if 1 in classes else 'cases'}."
    fix = f"Check `outcome.positive`, `include` and `external`. The rows have {common_labels(counts)}."
    return Problem(cause, fix, column=outcome.column)


def _spelt_otherwise(outcome: Outcome, by_site: dict[str, Counter[str]]) -> Iterator[Problem]:
    """A site that writes yes and no where the study expects 1 would seem to have only controls."""
    with_cases = [site for site, counts in by_site.items() if any(classify(label, outcome) == 1 for label in counts)]
    known = {label for site in with_cases for label in by_site[site]} | labels_of(outcome.negative)
    for site, counts in by_site.items():
        strange = Counter(
            {label: count for label, count in counts.items() if label not in known and not says_no(label)}
        )
        if site not in with_cases and strange.total() > max(counts.total() * 0.05, 2):
            cause = f"it has no case, and values that no site with cases has: {common_labels(strange)}."
            fix = "Add those that mean a case to `outcome.positive`. If none does, list controls in `outcome.negative`."
            yield Problem(cause, fix, site, outcome.column)


def _unlisted(outcome: Outcome, counts: Counter[str], parts: list[CohortPart]) -> Iterator[Problem | Note]:
    """Whatever is not listed as positive counts as a control, so a slip in that list would mislabel cases."""
    seen = {label for part in parts if part.table.outcome_labels for label in part.table.outcome_labels.texts}
    controls = Counter({label: count for label, count in counts.items() if classify(label, outcome) == 0})
    are_mixed = len(controls) > 1 and not outcome.negative
    named = labels_of([*(outcome.positive or ()), *(outcome.negative or ()), *outcome.comparators])
    unseen = listed(sorted(named - seen - {"1", "0", "true", "false"}))
    if unseen and are_mixed:
        cause = (
            f"the study lists {unseen}, which no row has, while all these count as controls: {common_labels(controls)}."
        )
        fix = "Correct the spelling in `outcome`, or list the controls in `outcome.negative`."
        yield Problem(cause, fix, column=outcome.column)
    elif unseen:
        yield Note(f"The study lists values that no row has: {unseen}.", "warning", variable=outcome.column)
    elif are_mixed:
        text = f"All these count as controls: {common_labels(controls)}. `outcome.negative` would narrow them."
        yield Note(text, "warning", variable=outcome.column)
