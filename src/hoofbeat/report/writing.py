"""Writes the report, its figures and tables, and single patients' results."""

from collections.abc import Sequence
from pathlib import Path

from hoofbeat.data.writing import write_csv
from hoofbeat.report.findings import Contents, Findings
from hoofbeat.report.page import lay_out
from hoofbeat.report.plots.canvas import rendered
from hoofbeat.report.single_patients import write_single_patients
from hoofbeat.workspace import PATIENTS


def write_report(findings: Findings, folder: Path, model_version: int | None) -> None:
    write_page(findings, folder, findings.results.study.name, findings.subtitle(model_version))
    if findings.results.search:
        write_single_patients(findings.results, findings.results.search, folder / PATIENTS)


def write_page(contents: Contents, folder: Path, name: str, subtitle: Sequence[str]) -> None:
    """The page, with each of its figures and tables as a file."""
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    drawings = {}
    for key, figure in contents.figures.items():
        files = rendered(figure)
        drawings[key] = files["svg"]
        for suffix, content in files.items():
            (folder / "figures" / f"{key}.{suffix}").write_bytes(content)
    for key, table in contents.tables.items():
        write_csv(table, folder / "tables" / f"{key}.csv")
    (folder / "report.html").write_text(lay_out(contents, drawings, name, subtitle), encoding="utf-8")
