"""Who was studied: the flow of rows, Table 1, and whether there were enough of them."""

from hoofbeat.cohort import VERY_WIDE
from hoofbeat.errors import counted
from hoofbeat.report.blocks import Block, Heading, Section, Table, Text, table_of
from hoofbeat.report.design_text import disease_name
from hoofbeat.report.results import Results
from hoofbeat.report.sections.distributions import distributions
from hoofbeat.report.sections.validation_size import validation_size
from hoofbeat.report.wording import listed, p_value
from hoofbeat.validation.measures.sample_size import DIRECT_SHARE, USUAL_SHARE
from hoofbeat.validation.variables.description import Contrast

_MOST_LINES = 40


def cohort(results: Results) -> Section:
    size = _size(results) if results.search else validation_size(results)
    return Section(
        "cohort", "Cohort", [_flow(results), *_table_one(results), *distributions(results), *size, *_notes(results)]
    )


def _flow(results: Results) -> Table:
    smallest = results.validation.policy.smallest_count
    caption = f"Rows left after each step. Where a step removed fewer than {smallest}, a range hides how many."
    return Table("flow", caption, results.cohort_tables.flow().rename_axis("Step").reset_index(allow_duplicates=True))


def _table_one(results: Results) -> list[Block]:
    validation, rows = results.validation, results.cohort_tables.patients
    sizes, smallest = validation.count_by_outcome(rows), validation.policy.smallest_count
    if validation.policy.is_small(min(sizes)):
        return [Text(f"Table 1 is left out, since there are fewer than {smallest} cases or controls.")]
    sides = zip(("Cases", "Controls", "Overall"), (*sizes, len(rows)), strict=True)
    headings, lines = [f"{side} (n = {size:,})" for side, size in sides], []
    for name, compared in results.cohort_tables.table_one():
        for at, (level, *cells) in enumerate(compared.lines):
            test = {"p": _p(compared), "Test": compared.test} if at == 0 else {"p": "", "Test": ""}
            naming = {"Variable": results.with_unit(name), "Value": results.word(name, level)}
            lines.append(naming | dict(zip(headings, cells, strict=True)) | test)
    caption = (
        "The development patients, with the most important variables first." if results.search else "The patients."
    )
    if (width := validation.cohort.features.dense.shape[1]) > VERY_WIDE:
        caption += f" This table and that of values by site have the first {VERY_WIDE:,} of {width:,} variables."
    if len(rows) < len(validation.main_rows):
        caption += " A patient with several rows is described by their first as a case, or else by their first."
    caption += f" Cases: {disease}." if (disease := disease_name(results)) else ""
    caption += " Counts are of patients; shares, quartiles and tests are weighted." * results.is_weighted
    caption += " The tests ignore the matching." * bool(validation.cohort.rows["matched_set"].notna().any())
    caption += f" Counts under {smallest} are masked, as is whatever would give them away."
    caption += " Shares include missing values, and tests leave them out."
    if not lines:
        return []
    if tests := listed(dict.fromkeys(line["Test"] for line in lines if line["p"])):
        caption += f" P-values ({tests}) are not corrected for multiple testing."
    return [Heading("Table 1"), Table("table_one", caption, table_of(lines), _MOST_LINES, only_saved=("Test",))]


def _p(compared: Contrast) -> str:
    if compared.p_value is None:
        return ""
    if not compared.masked:
        return p_value(compared.p_value)
    return "<0.001" if compared.p_value < 0.001 else "<0.05" if compared.p_value < 0.05 else "≥0.05"


def _size(results: Results) -> list[Block]:
    size, patients = results.needed_size, len(results.cohort_tables.patients)
    aims = {
        "shrinkage": "Coefficients need shrinking by no more than 10%",
        "optimism": "Apparent R² is at most 0.05 too high (Nagelkerke)",
        "overall_risk": "The overall risk is known within ±0.05",
    }
    direct = results.needed_size_if_direct
    rows = [
        {"Aim": aims[key], "Patients needed": needed, "With direct measures": direct.by_criterion[key]}
        for key, needed in size.by_criterion.items()
    ]
    text = (
        f"By Riley's criteria, a logistic regression with these {counted(size.parameters, 'parameter')} needs at least "
        f"{size.minimum:,} patients, and the study has {patients:,}. That assumes a Cox-Snell R² of {size.r2:.2g}, "
        f"{USUAL_SHARE:.0%} of the largest possible, as Riley advises when nothing is known beforehand. Where "
        f"predictors measure the disease directly, he allows {DIRECT_SHARE:.0%}, and {direct.minimum:,} patients would "
        "do. Neither figure depends on how well this model did. More flexible learners need more."
    )
    text += " So do weighted rows, for which these criteria make no allowance." * results.is_weighted
    return [Heading("Sample size"), Text(text), Table("sample_size", "Riley's three criteria.", table_of(rows))]


def _notes(results: Results) -> list[Block]:
    validation = results.validation
    named = {site for label, sites in validation.site_groups.items() for site in sites if site == label}
    notes = sorted(results.notes, key=lambda note: note.level != "warning")
    rows = [
        {
            "Note": ("Warning: " if note.level == "warning" else "") + note.text,
            "Site": "" if note.site is None else note.site if note.site in named else "another site",
            "Variable": note.variable or "",
            "Rows": "" if note.count is None else validation.policy.about(note.count),
        }
        for note in notes
    ]
    frame = table_of(rows)
    filled = frame.loc[:, (frame != "").any()]
    table = Table(
        "notes",
        "What was changed, left out or doubted on the way. Counts are rounded; "
        f"“hoofbeat {'check' if results.search else 'validate'}” names the rows.",
        filled,
        _MOST_LINES,
    )
    return [Heading("Notes on the data and the run"), table] if rows else []
