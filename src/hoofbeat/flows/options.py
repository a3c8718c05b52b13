"""How to train, as opposed to what: the options that the command line, Python and a schedule share."""

from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from hoofbeat.errors import InputError
from hoofbeat.flows.destinations import check_results_folder
from hoofbeat.study.recipe import Effort
from hoofbeat.study.schema import Study
from hoofbeat.workspace import results_folder


@dataclass(frozen=True)
class Options:
    effort: Effort = "standard"
    out: str | Path | None = None
    jobs: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.effort not in get_args(Effort):
            raise InputError(f"The effort is one of {', '.join(get_args(Effort))}, not {self.effort!r}.")
        if self.jobs is not None and self.jobs < 1:
            raise InputError("The number of jobs must be at least 1. Leave it out to use every core.")

    def results_folder(self, study: Study) -> Path:
        if not self.out:
            return results_folder(study.name)
        out = Path(self.out).expanduser()
        check_results_folder(out, study.name)
        return out.absolute()
