"""Writes the report, its figures and tables, and single patients' results."""

from pathlib import Path

from hoofbeat.data.writing import write_csv
from hoofbeat.report.findings import Contents, Findings
from hoofbeat.report.page import render_page
from hoofbeat.report.plots.canvas import rendered
from hoofbeat.report.single_patients import write_single_patients


def write_report(findings: Findings, folder: Path, model_version: int | None, patients_folder: Path | None) -> None:
    page = render_page(findings, write_figures_and_tables(findings, folder), model_version)
    (folder / "report.html").write_text(page, encoding="utf-8")
    if patients_folder:
        write_single_patients(findings.results, patients_folder)


def write_figures_and_tables(contents: Contents, folder: Path) -> dict[str, bytes]:
    """Returns each figure's SVG, for the page."""
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    drawings = {}
    for name, figure in contents.figures.items():
        files = rendered(figure)
        drawings[name] = files["svg"]
        for suffix, content in files.items():
            (folder / "figures" / f"{name}.{suffix}").write_bytes(content)
    for name, table in contents.tables.items():
        write_csv(table, folder / "tables" / f"{name}.csv")
    return drawings
