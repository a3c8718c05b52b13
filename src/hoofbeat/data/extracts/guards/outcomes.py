"""Outcomes that would be read wrongly, or that leave nothing to learn."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher

import numpy as np
import pandas as pd

from hoofbeat.cohort import Note
from hoofbeat.data.cells import Texts
from hoofbeat.data.extracts.assembling import CohortPart
from hoofbeat.data.extracts.guards.categories import batches_of, shifted_codes
from hoofbeat.data.extracts.guards.missing_codes import codes_among
from hoofbeat.data.extracts.people import are_personal_names
from hoofbeat.data.harmonising.findings import listed_rows
from hoofbeat.data.harmonising.outcomes import classify, labels_of, named_labels, says_no, says_yes
from hoofbeat.data.names import name_key
from hoofbeat.data.problems import Problem, listed, yaml_text
from hoofbeat.errors import counted
from hoofbeat.study.schema import ExtractsStudy

_SIGNS = re.compile(r"\d|[?+]|^-|-$")
_QUALIFIERS = re.compile(r"\b(?:[a-z]|[iv]+|no[nt]?)\b|hyp(?:o|er)")
"""The small parts by which two diagnoses differ."""


def check(study: ExtractsStudy, parts: list[CohortPart], is_training: bool = True) -> Iterator[Problem | Note]:
    by_site: dict[str, Counter[str]] = defaultdict(Counter)
    development: Counter[str] = Counter()
    for part in parts:
        labels = part.outcome_labels
        for site, rows in part.by_site(np.flatnonzero(~part.file.is_comparator)):
            by_site[site].update(_tally(labels, rows))
        development.update(_tally(labels, part.kept & part.file.shapes_rules))
    if problem := _unclear(study, by_site) or _one_class(study, development, is_training):
        yield problem
        return
    counts: Counter[str] = sum(by_site.values(), Counter())
    # Each of these would explain the ones after it.
    for found in (_spelt_otherwise(study, by_site), _coded_otherwise(study, parts), _mistaken(study, counts, parts)):
        if problems := list(found):
            yield from problems
            return
    yield from _unlisted(study, counts, parts)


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


def _one_class(study: ExtractsStudy, counts: Counter[str], is_training: bool) -> Problem | None:
    outcome = study.data.outcome
    classes = {classify(label, outcome) for label in counts}
    # A finished model can be judged on one class, unless that may come from a slip in `positive`.
    if classes >= {0, 1} or (counts and not is_training and (outcome.negative or not outcome.positive)):
        return None
    rows = "development row" if is_training else "row"
    if not counts:
        fix = (
            "Check `include`, `exclude`, `outcome.positive` and `outcome.negative`, and that the outcome is filled in."
        )
        return Problem(f"no {rows} is left.", fix, column=outcome.column)
    cause = f"the {rows}s are all of one class, with no {'controls' if 1 in classes else 'cases'}."
    keys = "`include` and `external`" if is_training else "or if it is right, list the controls in `outcome.negative`"
    fix = f"Check `outcome.positive`, {keys}. The rows have {common_labels(counts, study)}."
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


def _coded_otherwise(study: ExtractsStudy, parts: list[CohortPart]) -> Iterator[Problem]:
    """With 0 and 1 at one site and 1 and 2 at another, a 1 may be a case here and a control there."""
    outcome, pieces = study.data.outcome, []
    for index, part in enumerate(parts):
        labels = part.outcome_labels
        numbers = [float(label) if label.isdecimal() else np.nan for label in labels.texts]
        columns = {"extract": index, "site": part.file.sites.to_series(), "code": labels.spread(numbers, np.nan)}
        pieces.append(pd.DataFrame(columns)[~part.file.is_comparator])
    rows = pd.concat(pieces)
    if named_labels(outcome).issuperset(f"{code:g}" for code in rows["code"].dropna().unique()):
        return
    batches, sites = batches_of(rows)
    if found := shifted_codes(rows["code"].to_numpy(), batches):
        batch, other, recoding = found
        cause = f"its codes start and end one away from those of site {sites[other]}, so its cases may be controls."
        fix = (
            f"Say what each means in its extract, as in `recode: {{{yaml_text(outcome.column)}: {{{recoding}}}}}`. "
            "If each code means the same everywhere, list them all in `outcome.positive` and `outcome.negative`."
        )
        yield Problem(cause, fix, sites[batch], outcome.column)


def _mistaken(study: ExtractsStudy, counts: Counter[str], parts: list[CohortPart]) -> Iterator[Problem]:
    """Unlisted values that look like a case or like a code for missing, and so should not pass for controls."""
    outcome, named = study.data.outcome, named_labels(study.data.outcome)
    cases = {label: counts[label] for label in labels_of(outcome.positive or ["1"])}
    for part in parts:
        labels = part.outcome_labels
        unlisted = [label for label in labels.texts if label not in named and classify(label, outcome) != 1]
        like_cases = [one for one in unlisted if any(_resembles(one, counts[one], *case) for case in cases.items())]
        numbers = labels.spread(pd.to_numeric(pd.Series(labels.texts, dtype=object), errors="coerce"), np.nan)
        codes = [] if outcome.negative else [code for code in codes_among(numbers) if f"{code:g}" in unlisted]
        is_chosen = ~np.any([failed.rows for failed in part.criteria] or [np.zeros_like(part.kept)], axis=0)
        if (rows := is_chosen & labels.spread([label in like_cases for label in labels.texts], False)).any():
            fate = "be left out" if outcome.negative else "count as controls"
            cause = f"values that are written much like a case's would {fate}"
            fix = "Correct them, or list them in `outcome.positive` or `outcome.negative`. `exclude` leaves them out."
        elif (rows := is_chosen & np.isin(numbers, codes)).any():
            cause = f"{listed([f'{code:g}' for code in codes])}, like a code for missing, would count as a control"
            fix = "List the controls in `outcome.negative`, and rows with any other value are left out."
        else:
            continue
        where = listed_rows(part.table.row_numbers[rows], part.file.extract.path)
        yield Problem(f"{cause}. See {where}.", fix, column=outcome.column)


def _resembles(label: str, count: int, case: str, cases: int) -> bool:
    """Another word for yes, or a rare slip of the pen. `type 2` is none for `type 1`, nor `no tumour` for `tumour`."""
    if says_yes(label) and says_yes(case):
        return True
    if _SIGNS.findall(label) != _SIGNS.findall(case) or count > max(2, cases / 5):
        return False
    ours, theirs = name_key(label), name_key(case)
    is_close = ours[0] == theirs[0] and SequenceMatcher(None, ours, theirs).ratio() >= 0.88
    return ours == theirs or (is_close and _QUALIFIERS.findall(label) == _QUALIFIERS.findall(case))


def _unlisted(study: ExtractsStudy, counts: Counter[str], parts: list[CohortPart]) -> Iterator[Problem | Note]:
    """Whatever is not listed as positive counts as a control, so a slip in that list would mislabel cases."""
    outcome = study.data.outcome
    seen = {label for part in parts for label in part.outcome_labels.texts}
    controls = Counter({label: count for label, count in counts.items() if classify(label, outcome) == 0})
    are_mixed = len(controls.keys() - labels_of(outcome.competing)) > 1 and not outcome.negative
    unseen = listed(sorted(named_labels(outcome) - seen - {"1", "0", "true", "false"}))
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
