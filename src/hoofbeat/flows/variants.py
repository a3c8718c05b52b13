"""The search again with one thing changed, on the same rows and splits, so that differences are paired."""

from dataclasses import dataclass, replace
from pathlib import Path

from hoofbeat.cohort import Cohort
from hoofbeat.flows.inputs import Inputs
from hoofbeat.flows.options import Options
from hoofbeat.report.blocks import Section
from hoofbeat.report.findings import Findings
from hoofbeat.report.search_account import SearchAccount
from hoofbeat.search.nested import run_search
from hoofbeat.search.workers.progress import Progress
from hoofbeat.study.recipe import Recipe


@dataclass(frozen=True)
class Variants:
    """Nothing that a variant finds changes the model."""

    inputs: Inputs
    options: Options
    store: Path
    progress: Progress

    def search(
        self, cohort: Cohort | None = None, recipe: Recipe | None = None, only_model: bool = False
    ) -> SearchAccount:
        """By default, of the study's own cohort or recipe. What the store already holds is not searched again."""
        study, options = self.inputs.study, self.options
        cohort, recipe = cohort or self.inputs.cohort, recipe or study.search
        splits = [split for split in self.inputs.splits if split.scheme != "site"]
        how = (options.effort, options.jobs, options.scheduler, self.store, self.progress)
        result = run_search(cohort, splits, recipe, *how, prevalence=study.prevalence, only_model=only_model)
        return SearchAccount(cohort, recipe, result)


def with_section(findings: Findings, section: Section) -> Findings:
    """After the sections on the model and on the records."""
    after = max(at for at, each in enumerate(findings.sections) if each.key in ("model", "records")) + 1
    return replace(findings, sections=[*findings.sections[:after], section, *findings.sections[after:]])
