"""Ruling out and ruling in: who falls in each band of risk, and what being there says."""

from hoofbeat.privacy.policy import HIDDEN
from hoofbeat.report.blocks import Section, Table, Text, table_of
from hoofbeat.report.results import Results
from hoofbeat.report.wording import bands_text, percent
from hoofbeat.validation.bands import WORDS

_MOST_LINES = 21


def bands(results: Results) -> Section | None:
    validation = results.validation
    if not validation.bands:
        return None
    shares, meanings = [], []
    for sample in validation.samples:
        for name, band in sample.by_band(validation.prevalence).items():
            naming, found = {"Setting": sample.name, "Band": WORDS[name]}, band.measures
            counts = HIDDEN if band.rows is None else f"{band.cases:,} / {band.rows:,}"
            shares.append(
                naming
                | {"Share of patients": found["share"], "Share of cases": found["share_of_cases"]}
                | {"Share of controls": found["share_of_controls"]}
            )
            meanings.append(
                naming
                | {"Cases / rows": counts, "Observed risk": found["observed_risk"]}
                | {"Likelihood ratio": found["likelihood_ratio"]}
            )
    text = bands_text(validation.bands, is_trained_here=bool(results.search))
    who = "Who falls in each band, with 95% intervals."
    who += " The share of cases that are ruled out is the share missed." * (validation.bands.rule_out is not None)
    what = "What each band says, with 95% intervals. Its likelihood ratio multiplies a patient's odds of being a case."
    what += " Counts are unweighted, and all else is weighted." * results.is_weighted
    what += " Counts are a mean over repeats." * (validation.main.scored.repeats > 1)
    if any(row["Cases / rows"] == HIDDEN for row in meanings):
        rounded = " Where a band's counts would give a small count away, its figures come from rounded ones."
        who, what = who + rounded, what + rounded
    if validation.prevalence:
        who += f" Shares of patients are for a population in which {percent(validation.prevalence)} are cases."
        what += f" Risks are for a population in which {percent(validation.prevalence)} are cases."
    tables = [
        Table("band_shares", who, table_of(shares), _MOST_LINES),
        Table("bands", what, table_of(meanings), _MOST_LINES),
    ]
    return Section("bands", "Ruling out and ruling in", [Text(text), *tables])
