"""What authors need for the paper: a methods paragraph and the TRIPOD+AI checklist."""

from importlib.resources import files

import pandas as pd

from hoofbeat.model.printed import has_formula
from hoofbeat.report import methods_text
from hoofbeat.report.blocks import Block, Heading, Section, Table, Text
from hoofbeat.report.design_text import design_of
from hoofbeat.report.results import Results
from hoofbeat.report.search_account import SearchAccount
from hoofbeat.report.wording import listed, stated
from hoofbeat.report.written.specification import MISSING_RULE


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
        *(
            Text(text, quoted=True, names_used_sites=at == 0)
            for at, text in enumerate(methods_text.paragraphs(results))
        ),
        Heading("Reporting checklist"),
        Table("tripod_ai", caption, checklist),
    ]
    return Section("paper", "For the paper", blocks)


def _checklist(results: Results) -> pd.DataFrame:
    with (files("hoofbeat.report") / "tripod.csv").open(encoding="utf-8") as file:
        items = pd.read_csv(file, dtype=str, keep_default_na=False)
    known, inapplicable = (items["item"].map(each(results)).fillna("") for each in (_known, _inapplicable))
    left = items["item"].map(_still_open(results)).fillna(items["authors"])
    left = left.mask((known == "") & (left == ""), "All of it.").mask(inapplicable != "", "")
    status = pd.Series("Partly", items.index).mask(known == "", "Open").mask(left == "", "Answered")
    status, known = status.mask(inapplicable != "", "Does not apply"), known.mask(inapplicable != "", inapplicable)
    columns = {
        "Item": items["item"] + " " + items["topic"],
        "Status": status,
        "From this run": known,
        "Left to the authors": left,
    }
    return pd.DataFrame(columns)


def _inapplicable(results: Results) -> dict[str, str]:
    validation = results.validation
    reasons = dict.fromkeys(("12f", "24"), "The model was not updated.")
    if not validation.external:
        reasons |= dict.fromkeys(("12g", "16", "20c"), "There was no external evaluation.")
    if len(set(validation.sites)) == 1:
        reasons |= dict.fromkeys(("12d", "23b"), "There is one site.")
    if not results.search:
        reasons |= dict.fromkeys(("9a", "12b", "12c", "13", "22"), "No model was developed.")
    return reasons


def _still_open(results: Results) -> dict[str, str]:
    """What only this run leaves to its authors, of items that another run answers in full."""
    validation, search = results.validation, results.search
    drops_gaps = bool(search and (search.recipe.max_missing.row or search.recipe.max_missing.column))
    hides_counts = any(sample.size[1] is None for sample in validation.samples)
    asks = {
        "11": "Say why data with many gaps were left out." * drops_gaps,
        "13": "Say why the classes were balanced." * bool(search and methods_text.resampled_learners(search.recipe)),
        "20a": "Add a summary of follow-up time." * bool(design_of(results).records or validation.cohort.censoring),
        "21": "Add the counts that are too small to show here, if you may." * hides_counts,
        "23a": "Add key subgroups." * (not any(group.counts for group in results.subgroups)),
    }
    still_open = {item: ask for item, ask in asks.items() if ask}
    return still_open | ({"12c": "", "22": ""} if search and search.recipe.written else {})


def _numbers(results: Results) -> str:
    main, held_out = results.validation.main, results.validation.held_out
    text = methods_text.participants(results)
    if held_out and held_out.scheme == "holdout":
        text += f" Of the development data, {results.described(main.rows[main.scored.repeat == 0])} were held out."
    return text


def _known(results: Results) -> dict[str, str]:
    validation, search = results.validation, results.search
    external, design = validation.shown_sites, design_of(results)
    groups = listed(dict.fromkeys(group.variable for group in results.subgroups))
    years, which = results.cohort_tables.years(), "development rows" if search else "rows"
    auc = f"{'Held-out AUC' if search else 'AUC'}: {stated(validation.main.measures['auc'])}."
    by_site = sum(site.has_curves for site in [*validation.left_out, *external]) + (
        not validation.left_out and bool(search)
    )
    pooled = methods_text.pairs(validation) if validation.within_sites else ""
    between_sites = [methods_text.site_effects(results) if search else "", pooled, methods_text.sites(validation)]
    drift_tested = f"Drift was tested at {listed(validation.drift)}: see Other hospitals." * bool(validation.drift)
    return {
        "4": "External validation of an existing model.",
        "5a": methods_text.participants(results),
        "5b": f"Nine in ten {which} date from {' to '.join(map(str, dict.fromkeys(years)))}." if years else "",
        "6a": f"Sites: {validation.cohort.rows['site'].nunique():,}.",
        "6b": design.eligibility,
        "7": "Everyone's values were checked and harmonised by the same rules. See the notes under Cohort.",
        "8a": design.text,
        "11": methods_text.missing_values(results),
        "12d": " ".join(filter(None, between_sites)),
        "12e": methods_text.measures(validation),
        "12g": "By the finished model, as “hoofbeat predict” runs it.",
        "14": f"Performance is reported by {groups}. Nothing was done to equalise it." if groups else "",
        "15": methods_text.output(results),
        "16": drift_tested,
        "18f": f"{methods_text.software(search)} The study file holds the whole design.",
        "20a": "See the flow of rows and Table 1, under Cohort.",
        "20b": "See Table 1 and the tables by site, under Cohort.",
        "21": _numbers(results),
        "23a": f"{auc} See Performance and Subgroups." * validation.main.has_curves,
        "23b": "See Other hospitals." * (by_site > 1),
        "27a": "“hoofbeat predict” treats missing values as here, and marks doubtful rows with a note.",
    } | (_known_of_development(results, search) | _known_of_formula(results, search) if search else {})


def _known_of_formula(results: Results, search: SearchAccount) -> dict[str, str]:
    if not search.recipe.written:
        is_printed = results.model and has_formula(results.model)
        return (
            {"22": "It is written out under The equation, for patients whose values are known."} if is_printed else {}
        )
    section = "The score" if search.recipe.written == "points" else "The equation"
    return {
        "9a": f"Variables on offer: {len(search.cohort.variables):,}. They were chosen by forward selection.",
        "12g": f"Exactly as printed under {section}.",
        "22": f"It is printed in full under {section}, with a worked example.",
        "27a": MISSING_RULE,
    }


def _known_of_development(results: Results, search: SearchAccount) -> dict[str, str]:
    validation, selectors = results.validation, listed(search.recipe.selectors, 20)
    patients, external = validation.count_patients(validation.main_rows), validation.shown_sites
    return {
        "4": "Development, with internal" + (" and external validation." if external else " validation only."),
        "9a": f"Variables on offer: {len(validation.cohort.variables):,}. Selectors: {selectors}.",
        "9b": "The predictors and their units are under The model.",
        "10": f"There are {patients:,} development patients, and Riley's minimum is {results.needed_size.minimum:,}.",
        "12a": methods_text.cross_validation(search),
        "12b": methods_text.scaling(search),
        "12c": methods_text.tuning(search),
        "13": methods_text.imbalance(search),
        "20c": "See the tables by site, under Cohort." * bool(external),
        "22": "Its members and variables are under The model. The registered version scores new patients.",
    }
