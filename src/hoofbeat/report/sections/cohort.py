"""Who was studied: the flow of rows, Table 1, and whether there were enough of them."""

import pandas as pd

from hoofbeat.cohort import SMALLEST_COUNT, FlowStep
from hoofbeat.errors import counted
from hoofbeat.privacy.disclosure import about, masked_flow
from hoofbeat.report.analysis import Analysis
from hoofbeat.report.blocks import Block, Heading, Section, Table, Text, table_of
from hoofbeat.report.results.patients_shown import described_variables, one_row_each, site_groups
from hoofbeat.report.results.sizing import needed_size
from hoofbeat.report.sections.distributions import distributions
from hoofbeat.report.wording import number, p_value
from hoofbeat.validation.variables.description import Contrast, columns_of, contrast

_MOST_LINES = 40


def cohort(analysis: Analysis) -> Section:
    return Section(
        "cohort",
        "Cohort",
        [*_flow(analysis), *_table_one(analysis), *distributions(analysis), *_size(analysis), *_notes(analysis)],
    )


def _flow(analysis: Analysis) -> list[Block]:
    """A site that a step does not mention keeps its count."""
    rows, steps = analysis.cohort.rows, list(analysis.cohort.flow)
    if not steps or (rows["role"] == "comparator").any():
        counts = rows["role"].isin(["development", "external"]).groupby(rows["site"], sort=False).sum()
        steps += [FlowStep("Cases and controls", str(site), count) for site, count in counts.items()]
    left = pd.DataFrame(steps).pivot_table("rows", "step", "site", "last", sort=False).ffill().fillna(0).astype(int)
    shown_as = {site: label for label, sites in site_groups(analysis).items() for site in sites}
    left = left.T.groupby(lambda site: shown_as.get(site, "not analysed"), sort=False).sum().T
    table = pd.DataFrame({site: masked_flow(counts.tolist()) for site, counts in left.items()}, left.index)
    caption = "Rows left after each step. Where a step removed fewer than five, a range hides how many."
    return [Table("flow", caption, table.rename_axis("Step").reset_index(allow_duplicates=True))]


def _table_one(analysis: Analysis) -> list[Block]:
    rows = one_row_each(analysis, analysis.development)
    is_case = analysis.cohort.outcome[rows] == 1
    sizes = [is_case.sum(), (~is_case).sum()]
    if min(sizes) < SMALLEST_COUNT:
        return [Text(f"Table 1 is left out, since there are fewer than {SMALLEST_COUNT} cases or controls.")]
    cases, controls = (f"{side} (n = {size:,})" for side, size in zip(("Cases", "Controls"), sizes, strict=True))
    lines = []
    for name, column in columns_of(analysis.cohort.features.take(rows), analysis.once(described_variables)):
        compared = contrast(column, is_case)
        for at, (level, *cells) in enumerate(compared.lines):
            test = {"p": _p(compared), "Test": compared.test} if at == 0 else {"p": "", "Test": ""}
            lines.append(
                {"Variable": analysis.with_unit(name), "Value": level, cases: cells[0], controls: cells[1]} | test
            )
    caption = "The development patients, with the most important variables first."
    caption += " A patient with several rows is described by the first." * (len(rows) < len(analysis.development))
    caption += " The tests ignore the matching." * bool(analysis.cohort.rows["matched_set"].notna().any())
    caption += " Counts under five are masked, as is whatever would give them away."
    caption += " Shares include missing values, and tests leave them out."
    caption += " P-values are not corrected for multiple testing."
    return [Heading("Table 1"), Table("table_one", caption, table_of(lines), _MOST_LINES)] if lines else []


def _p(compared: Contrast) -> str:
    if compared.p_value is None:
        return ""
    if not compared.masked:
        return p_value(compared.p_value)
    return "<0.001" if compared.p_value < 0.001 else "<0.05" if compared.p_value < 0.05 else "≥0.05"


def _size(analysis: Analysis) -> list[Block]:
    size = analysis.once(needed_size)
    aims = {
        "shrinkage": "Coefficients need shrinking by no more than 10%",
        "optimism": "Apparent R² is at most 0.05 too high (Nagelkerke)",
        "overall_risk": "The overall risk is known within ±0.05",
    }
    rows = [{"Aim": aims[key], "Patients needed": needed} for key, needed in size.by_criterion.items()]
    source = (
        "which the held-out AUC implies"
        if size.r2_from_auc
        else "15% of the largest possible, since the held-out AUC implies less"
    )
    text = (
        f"By Riley's criteria, a logistic regression with these {counted(size.parameters, 'parameter')} needs at least "
        f"{size.minimum:,} patients, and the study has {size.patients:,}. That takes a Cox-Snell R² of "
        f"{number(size.r2, 3)}, {source}. More flexible learners need more."
    )
    return [Heading("Sample size"), Text(text), Table("sample_size", "Riley's three criteria.", table_of(rows))]


def _notes(analysis: Analysis) -> list[Block]:
    named = {site for label, sites in site_groups(analysis).items() for site in sites if site == label}
    notes = sorted([*analysis.cohort.notes, *analysis.search.notes], key=lambda note: note.level != "warning")
    rows = [
        {
            "Note": ("Warning: " if note.level == "warning" else "") + note.text,
            "Site": "" if note.site is None else note.site if note.site in named else "another site",
            "Variable": note.variable or "",
            "Rows": "" if note.count is None else about(note.count),
        }
        for note in notes
    ]
    frame = table_of(rows)
    filled = frame.loc[:, (frame != "").any()]
    table = Table(
        "notes",
        "What was changed, left out or doubted on the way. Counts are rounded; “hoofbeat check” names the rows.",
        filled,
        _MOST_LINES,
    )
    return [Heading("Notes on the data and the run"), table] if rows else []
