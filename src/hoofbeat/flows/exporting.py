"""`hoofbeat.export`: a model as a folder that can be sent or published."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hoofbeat.data.writing import write_csv
from hoofbeat.errors import InputError
from hoofbeat.flows.destinations import check_results_folder
from hoofbeat.flows.interruptions.signals import uninterrupted
from hoofbeat.flows.recovery import python_call
from hoofbeat.methods.trust import Trust
from hoofbeat.model.exported import CARD, MANIFEST, MODEL, is_export, read_manifest, write_manifest
from hoofbeat.model.finished import Model
from hoofbeat.model.sending import for_sending
from hoofbeat.registry.lookup import Choice, folder_of, model_for
from hoofbeat.registry.versions import run_of, summary_of
from hoofbeat.report.blocks import Plot, Table
from hoofbeat.report.card import INPUTS, inputs_table, write_card
from hoofbeat.report.card_figures import card_figures, shown_under
from hoofbeat.report.plots.canvas import rendered, styled
from hoofbeat.report.written.specification import specification
from hoofbeat.serving.offline import offline_page
from hoofbeat.study.loading import load_study
from hoofbeat.workspace import protect

FIGURES, CALCULATOR = "performance.json", "calculator.html"


@dataclass(frozen=True)
class Exported:
    """What `hoofbeat.export` returns."""

    folder: Path
    card: Path
    model: Model
    version: int


def export(
    study: str | Path | Mapping[str, Any],
    out: str | Path,
    model: Choice = "champion",
    workspace: str | Path | None = None,
    trust: Trust = (),
    allow_rows: bool = False,
) -> Exported:
    """Writes a model and its card to a folder that holds no code and no patient's row.

    Parameters
    ----------
    study : path or dict
        A study file, or a dict of its keys. Its data is not read.
    out : path
        A new or empty folder.
    model : "champion", "challenger", int or path
        One of the study's registered versions, or a folder that was exported before.
    workspace : path, optional
        The folder that holds `mlruns/`. By default, the working directory.
    trust : list of classes or their full names, optional
        As for `load_model`.
    allow_rows : bool
        Whether to export a model that predicts from patients' rows, and so contains them.

    Returns
    -------
    Exported
        With `folder`, `card`, `model` and `version`.

    Examples
    --------
    >>> hoofbeat.export("study.yaml", "lupus-model").card  # doctest: +SKIP
    """
    with python_call(workspace, trust):
        design, folder = load_study(study), Path(out).expanduser().absolute()
        chosen, version = model_for(design, model)
        if chosen.holds_rows and not allow_rows:
            raise InputError(
                "This model predicts from patients' rows, so the folder would contain them. Train without the learners"
                " knn and svm, `impute: knn` and any classifier of your own that keeps rows. If the rows may go where"
                " the folder goes, pass --allow-rows (from Python, `allow_rows=True`)."
            )
        check_results_folder(folder, design.name)
        earlier = _earlier_export(folder, chosen)
        if source := folder_of(model):
            figures = json.loads((source / FIGURES).read_bytes())
        else:
            figures = card_figures(summary_of(run_of(design.name, version)))
        sent = for_sending(chosen, design.policy)
        with _drafted(folder, earlier, is_private=sent.holds_rows) as draft:
            _write(sent, version, shown_under(figures, design.policy), draft)
    return Exported(folder, folder / CARD, sent, version)


def _write(model: Model, version: int, figures: dict[str, Any], folder: Path) -> None:
    """All that an export holds."""
    model.save(folder / MODEL)
    write_card(model, version, figures, folder / CARD)
    write_csv(inputs_table(model), folder / INPUTS)
    (folder / FIGURES).write_text(json.dumps(figures, indent=2), encoding="utf-8")
    for block in specification(model):
        if isinstance(block, Table):
            write_csv(block.plain(), folder / "tables" / f"{block.name}.csv")
        elif isinstance(block, Plot):
            with styled():
                (folder / f"{block.name}.svg").write_bytes(rendered(block.draw())["svg"])
    if page := offline_page(model, version):
        (folder / CALCULATOR).write_text(page, encoding="utf-8", newline="\n")
    write_manifest(folder, model, version)


def _earlier_export(folder: Path, model: Model) -> list[Path]:
    """What may be replaced: only an untouched export of this very model, in which nothing can be lost."""
    if not folder.exists() or not (entries := [one for one in folder.iterdir() if not one.name.startswith(".")]):
        return []
    with suppress(InputError):
        manifest = read_manifest(folder)
        files = {file.relative_to(folder).as_posix() for file in folder.rglob("[!.]*") if file.is_file()}
        if manifest["model"]["digest"] == model.digest and files == {*manifest["files"], MANIFEST}:
            return entries
    contents = "an export of another model, or one that was changed or added to" if is_export(folder) else "other files"
    raise InputError(f"--out {folder} holds {contents}. Name a new or empty folder.")


@contextmanager
def _drafted(folder: Path, earlier: list[Path], is_private: bool) -> Iterator[Path]:
    """The files are put in place only once they are all written."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".draft-", dir=protect(folder) if is_private else folder) as draft:
        yield Path(draft)
        with uninterrupted():
            for entry in earlier:
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
            for entry in Path(draft).iterdir():
                entry.rename(folder / entry.name)
