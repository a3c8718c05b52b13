"""What authors need for the paper: a methods paragraph and the TRIPOD+AI checklist."""

from importlib.resources import files

import pandas as pd

from hoofbeat.report import methods_text
from hoofbeat.report.blocks import Block, Heading, Section, Table, Text
from hoofbeat.report.design_text import design_of
from hoofbeat.report.results import Results
from hoofbeat.report.search_account import SearchAccount
from hoofbeat.report.wording import listed, stated


def paper(results: Results) -> Section:
    checklist = _checklist(results)
    left = int((checklist["Left to the authors"] != "").sum())
    caption = (
        f"TRIPOD+AI (Collins and others, BMJ 2024), with the items in our own short words. "
        f"{left} of the {len(checklist)} items need something that only the authors know."
    )
    blocks: list[Block] = [
        Heading("Methods"),
        Text("This was written from what ran. Check it, and add what only you know."),
        *(Text(paragraph, quoted=True) for paragraph in methods_text.paragraphs(results)),
        Heading("Reporting checklist"),
        Table("tripod_ai", caption, checklist),
    ]
    return Section("paper", "For the paper", blocks)


def _checklist(results: Results) -> pd.DataFrame:
    with (files("hoofbeat.report") / "tripod.csv").open(encoding="utf-8") as file:
        items = pd.read_csv(file, dtype=str, keep_default_na=False)
    known = items["item"].map(_known(results)).fillna("")
    left = items["authors"].mask((known == "") & (items["authors"] == ""), "All of it.")
    status = pd.Series("Partly", items.index).mask(known == "", "Open").mask(left == "", "Answered")
    columns = {
        "Item": items["item"] + " " + items["topic"],
        "Status": status,
        "From this run": known,
        "Left to the authors": left,
    }
    return pd.DataFrame(columns)


def _known(results: Results) -> dict[str, str]:
    validation, search = results.validation, results.search
    external = listed(site.name for site in validation.shown_sites)
    groups = listed(dict.fromkeys(group.variable for group in results.subgroups))
    updated = "The model was not updated." + " Other hospitals shows what recalibration would gain." * bool(external)
    years, which = results.cohort_tables.years(), "development rows" if search else "rows"
    auc, no_external = stated(validation.main.measures["auc"]), "There was no external evaluation."
    drift_tested = f"Drift was tested at {listed(validation.drift)}: see Other hospitals." * bool(validation.drift)
    return {
        "4": "External validation of an existing model.",
        "5a": methods_text.participants(results),
        "5b": f"Nine in ten {which} date from the years {years[0]} to {years[1]}." if years else "",
        "6a": f"Sites: {validation.cohort.rows['site'].nunique():,}.",
        "6b": "The flow of rows, under Cohort, lists each criterion that was applied.",
        "7": "Everyone's values were checked and harmonised by the same rules. See the notes under Cohort.",
        "8a": design_of(results.study).text,
        "12d": methods_text.sites(validation) or "Not examined.",
        "12e": methods_text.measures(validation),
        "12f": updated,
        "12g": "By the finished model, as “hoofbeat predict” runs it." if external else no_external,
        "14": f"Performance is reported by {groups}. Nothing was done to equalise it." if groups else "",
        "15": methods_text.output(results),
        "16": drift_tested if external else no_external,
        "18f": f"{methods_text.software(search)} The study file holds the whole design.",
        "20a": "See the flow of rows, under Cohort.",
        "20b": "See Table 1 and the tables by site, under Cohort.",
        "21": methods_text.participants(results),
        "23a": f"{'Held-out AUC' if search else 'AUC'}: {auc}. See Performance and Subgroups.",
        "23b": "See Other hospitals." if validation.left_out or external else "Not examined.",
        "24": updated,
        "27a": "“hoofbeat predict” imputes gaps as in training, and marks doubtful rows with a note.",
    } | (_known_of_development(results, search) if search else {})


def _known_of_development(results: Results, search: SearchAccount) -> dict[str, str]:
    validation, selectors = results.validation, listed(search.recipe.selectors, 20)
    patients, external = validation.count_patients(validation.main_rows), validation.shown_sites
    return {
        "4": "Development, with internal" + (" and external validation." if external else " validation only."),
        "9a": f"Variables on offer: {len(validation.cohort.variables):,}. Selectors: {selectors}.",
        "9b": "The predictors and their units are under The model.",
        "10": f"There are {patients:,} development patients, and Riley's minimum is {results.needed_size.minimum:,}.",
        "11": methods_text.missing_values(search),
        "12a": methods_text.cross_validation(search),
        "12b": methods_text.scaling(search),
        "12c": methods_text.tuning(search),
        "13": methods_text.imbalance(search),
        "20c": "See the tables by site, under Cohort." if external else "There was no external evaluation.",
        "22": "Its members and variables are under The model. The registered version scores new patients.",
    }
