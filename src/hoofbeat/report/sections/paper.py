"""What authors need for the paper: a methods paragraph and the TRIPOD+AI checklist."""

from importlib.resources import files

import pandas as pd

from hoofbeat.report import methods_text
from hoofbeat.report.analysis import Analysis
from hoofbeat.report.blocks import Block, Heading, Section, Table, Text
from hoofbeat.report.results.sizing import needed_size
from hoofbeat.report.results.subgroups import find_subgroups
from hoofbeat.report.wording import listed, stated


def paper(analysis: Analysis) -> Section:
    checklist = _checklist(analysis)
    left = int((checklist["Left to the authors"] != "").sum())
    caption = (
        f"TRIPOD+AI (Collins and others, BMJ 2024), with the items in our own short words. "
        f"{left} of the {len(checklist)} items need something that only the authors know."
    )
    blocks: list[Block] = [
        Heading("Methods"),
        Text("This was written from what ran. Check it, and add what only you know."),
        *(Text(paragraph, quoted=True) for paragraph in methods_text.paragraphs(analysis)),
        Heading("Reporting checklist"),
        Table("tripod_ai", caption, checklist),
    ]
    return Section("paper", "For the paper", blocks)


def _checklist(analysis: Analysis) -> pd.DataFrame:
    with (files("hoofbeat.report") / "tripod.csv").open(encoding="utf-8") as file:
        items = pd.read_csv(file, dtype=str, keep_default_na=False)
    known = items["item"].map(_known(analysis)).fillna("")
    left = items["authors"].mask((known == "") & (items["authors"] == ""), "All of it.")
    status = pd.Series("Partly", items.index).mask(known == "", "Open").mask(left == "", "Answered")
    columns = {
        "Item": items["item"] + " " + items["topic"],
        "Status": status,
        "From this run": known,
        "Left to the authors": left,
    }
    return pd.DataFrame(columns)


def _known(analysis: Analysis) -> dict[str, str]:
    study, size = analysis.study, analysis.once(needed_size)
    external = listed(setting.name for setting in analysis.external)
    groups = listed(dict.fromkeys(group.variable for group in analysis.once(find_subgroups)))
    sites = "See Other hospitals." if analysis.left_out or analysis.external else "Not examined."
    updated = "The model was not updated." + " Other hospitals shows what recalibration would gain." * bool(external)
    return {
        "4": "Development, with internal" + (" and external validation." if external else " validation only."),
        "5a": methods_text.participants(analysis),
        "5b": _years(analysis),
        "6a": f"Sites: {analysis.cohort.rows['site'].nunique():,}.",
        "6b": "The flow of rows, under Cohort, lists each criterion that was applied.",
        "7": "Everyone's values were checked and harmonised by the same rules. See the notes under Cohort.",
        "8a": methods_text.outcome(analysis),
        "9a": f"Variables on offer: {len(analysis.cohort.variables):,}. "
        f"Selectors: {listed(study.search.selectors, 20)}.",
        "9b": "The predictors and their units are under The model.",
        "10": f"There are {size.patients:,} development patients, and Riley's minimum is {size.minimum:,}.",
        "11": methods_text.missing_values(analysis),
        "12a": methods_text.validation(analysis),
        "12b": methods_text.scaling(analysis),
        "12c": methods_text.search(analysis),
        "12d": methods_text.sites(analysis) or "Not examined.",
        "12e": methods_text.MEASURES,
        "12f": updated,
        "12g": "By the finished model, as “hoofbeat predict” runs it."
        if external
        else "There was no external evaluation.",
        "13": methods_text.imbalance(analysis),
        "14": f"Performance is reported by {groups}. Nothing was done to equalise it." if groups else "",
        "15": methods_text.output(analysis),
        "16": f"Drift was tested at {external}: see Other hospitals."
        if external
        else "There was no external evaluation.",
        "18f": f"{methods_text.software(analysis)} The study file holds the whole design.",
        "20a": "See the flow of rows, under Cohort.",
        "20b": "See Table 1 and the tables by site, under Cohort.",
        "20c": "See the tables by site, under Cohort." if external else "There was no external evaluation.",
        "21": methods_text.participants(analysis),
        "22": "Its members and variables are under The model. The registered version scores new patients.",
        "23a": f"Held-out AUC: {stated(analysis.internal.measures['auc'])}. See Performance and Subgroups.",
        "23b": sites,
        "24": updated,
        "27a": "“hoofbeat predict” imputes gaps as in training, and marks doubtful rows with a note.",
    }


def _years(analysis: Analysis) -> str:
    """Years only, and of the bulk of the rows: the first and the last date are single patients'."""
    dates = analysis.cohort.rows["date"].iloc[analysis.development].dropna()
    if len(dates) < 100:
        return ""
    first, last = dates.quantile([0.05, 0.95]).dt.year
    return f"Nine in ten development rows date from the years {first} to {last}."
