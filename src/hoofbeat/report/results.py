"""What the report is written from, and the names and colours that its sections share."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hoofbeat.cohort import Cohort, Note, Variable
from hoofbeat.errors import counted
from hoofbeat.model.finished import Model
from hoofbeat.report.plots.canvas import MUTED, SERIES
from hoofbeat.report.search_account import SearchAccount
from hoofbeat.report.wording import with_unit
from hoofbeat.search.existing_scores import marker_name
from hoofbeat.study.schema import Study
from hoofbeat.validation.analysis import Validation
from hoofbeat.validation.beside_baseline import BesideBaseline
from hoofbeat.validation.cohort_tables import CohortTables
from hoofbeat.validation.measures.sample_size import DIRECT_SHARE, NeededSize, needed_size
from hoofbeat.validation.samples import Sample
from hoofbeat.validation.subgroups import Subgroup, find_comparators, find_subgroups
from hoofbeat.validation.variables.description import IS_ONE


@dataclass(frozen=True)
class Results:
    study: Study
    validation: Validation
    search: SearchAccount | None = None
    """None for a frozen model."""
    model: Model | None = None
    """The finished model, where it is at hand to be printed."""

    @cached_property
    def subgroups(self) -> list[Subgroup]:
        """With their variables and levels in the study's words."""
        return [
            replace(g, variable=self._short_label(g.variable), level=self.word(g.variable, g.level))
            for g in find_subgroups(self.validation, self.study.subgroups)
        ]

    @cached_property
    def comparators(self) -> list[Subgroup]:
        return find_comparators(self.validation)

    @cached_property
    def beside_baselines(self) -> list[BesideBaseline]:
        """For each sample, the baselines that the study names and that can be judged there."""
        validation, markers = self.validation, set(map(marker_name, self.study.search.baselines))
        compared = (
            BesideBaseline(sample, name, validation.prevalence)
            for sample in validation.samples
            for name, baseline in sample.baselines.items()
            if baseline.score or name in markers
        )
        return [each for each in compared if each.can_be_shown]

    @cached_property
    def cohort_tables(self) -> CohortTables:
        return CohortTables(self.validation, self.by_importance)

    @cached_property
    def needed_size(self) -> NeededSize:
        """To develop a model, so it says nothing about a frozen one."""
        return needed_size(self._developed.features, self._developed.outcome)

    @cached_property
    def needed_size_if_direct(self) -> NeededSize:
        return needed_size(self._developed.features, self._developed.outcome, DIRECT_SHARE)

    @cached_property
    def _developed(self) -> Cohort:
        return self.validation.cohort.take(self.validation.main_rows)

    @cached_property
    def used(self) -> list[str]:
        """The variables that the model uses. Of a frozen one, only its inputs are known."""
        return self.search.used if self.search else [variable.name for variable in self.validation.cohort.variables]

    @cached_property
    def absent(self) -> dict[str, list[str]]:
        """For each shown external site that lacks any of those variables, which they are, most important first."""
        used = self.by_importance(self.used)
        absent = {site.name: self.validation.absent_at(site, used) for site in self.validation.shown_sites}
        return {site: names for site, names in absent.items() if names}

    @property
    def notes(self) -> list[Note]:
        """A note about a hidden site would say something about its patients' values."""
        hidden = {site.name for site in self.validation.external if site.hidden}
        notes = [*self.validation.cohort.notes, *(self.search.result.notes if self.search else ())]
        return [note for note in notes if note.site not in hidden]

    @property
    def drawn(self) -> list[Sample]:
        """The samples that get a curve and a colour of their own."""
        return [sample for sample in self.validation.samples if sample.has_curves][: len(SERIES)]

    def colour(self, sample: Sample) -> str:
        return next((colour for drawn, colour in zip(self.drawn, SERIES, strict=False) if drawn is sample), MUTED)

    @cached_property
    def labels(self) -> dict[str, str]:
        """What a table calls each variable."""
        return {v.name: v.label_and_name for v in self.validation.cohort.variables}

    @cached_property
    def short_labels(self) -> dict[str, str]:
        """What a figure calls each variable: its label alone, unless another has the same."""
        short = {variable.name: variable.label or variable.name for variable in self.validation.cohort.variables}
        uses = Counter(short.values())
        return {name: label if uses[label] == 1 else self.labels[name] for name, label in short.items()}

    def with_unit(self, name: str, *, short: bool = False) -> str:
        return with_unit((self.short_labels if short else self.labels)[name], self._variables[name].unit)

    def word(self, name: str, level: str) -> str:
        """What the study calls this value of a variable, if it is a code."""
        variable = self._variable(name)
        return variable.word_for(1 if level == IS_ONE and variable.word_for(1) != "1" else level)

    def called(self, name: str) -> str:
        """What to call a baseline or a candidate. One that is named after a column takes the column's label."""
        return self._baseline_labels.get(name, name)

    @cached_property
    def _baseline_labels(self) -> dict[str, str]:
        recipe = self.study.search
        labels = {marker_name(name): marker_name(self._short_label(name)) for name in recipe.baselines}
        columns = [score.column for score in recipe.scores if score and score.column and not score.name]
        labels |= {name: self._short_label(name) for name in columns}
        uses = Counter([*labels.values(), *(score.name for score in recipe.scores if score)])
        return {name: label for name, label in labels.items() if uses[label] == 1}

    def _short_label(self, name: str) -> str:
        return self.short_labels.get(name) or self._variable(name).label or name

    def _variable(self, name: str) -> Variable:
        """A column that only names subgroups is not among the cohort's variables."""
        if name in self._variables:
            return self._variables[name]
        entry = self.study.data.entry(name)
        return Variable(name, "category", label=entry.label, words=tuple(entry.words.items()))

    @cached_property
    def _variables(self) -> dict[str, Variable]:
        return {variable.name: variable for variable in self.validation.cohort.variables}

    @cached_property
    def is_weighted(self) -> bool:
        return bool(np.ptp(self.validation.cohort.rows["weight"].to_numpy()[self.validation.shown_rows]))

    def by_importance(self, names: Iterable[str]) -> list[str]:
        """The variables in the order of their mean absolute SHAP values, where those are known."""
        importance = self.search.explanations.importance.to_dict() if self.search else {}
        return sorted(names, key=lambda name: -importance.get(name, 0.0))

    def described(self, rows: np.ndarray) -> str:
        """How many patients and cases these are, in words."""
        validation, policy = self.validation, self.validation.policy
        patients, cases = validation.count_patients(rows), int(validation.cohort.outcome[rows].sum())
        if policy.is_small(patients):
            return f"fewer than {policy.smallest_count} patients"
        among = "" if policy.hides_split(*validation.count_by_outcome(rows)) else f" ({counted(cases, 'case')})"
        if patients == len(rows):
            return f"{patients:,} patients{among}"
        return f"{len(rows):,} rows{among} of {patients:,} patients"
