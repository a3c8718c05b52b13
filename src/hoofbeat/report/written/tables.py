"""A formula as tables: for a reader on the page, and with fixed columns for a program."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import expit

from hoofbeat.methods.written.formula import Bands, Curve, Formula, Levels, Term
from hoofbeat.model.finished import Model
from hoofbeat.report.blocks import Table, table_of
from hoofbeat.report.wording import precise_percent
from hoofbeat.report.written.naming import MISSING, Naming, exact
from hoofbeat.validation.bands import WORDS, RiskBands

_MOST_ROWS_UNFOLDED = 60


def for_programs(formula: Formula) -> list[Table]:
    not_known = pd.DataFrame(formula.not_known.items(), columns=["variable", "adds"])
    return _terms(formula) + [Table("not_known", "", not_known, most_rows=0)] * bool(formula.not_known)


def _terms(formula: Formula) -> list[Table]:
    if not formula.is_card:
        rows = [{"term": "intercept", "coefficient": formula.intercept}]
        rows += [{"variable": term.variable} | row for term in formula.terms for row in _coefficients(term)]
        columns = ["variable", "term", "category", "lowest", "highest", "knot", "coefficient"]
        return [Table("equation", "", pd.DataFrame(rows, columns=columns), most_rows=0)]
    rows = [{"variable": term.variable} | row for term in formula.terms for row in _points(term)]
    points = pd.DataFrame(rows, columns=["variable", "at_least", "below", "category", "points"])
    risks = pd.DataFrame({"points": formula.totals(), "risk": expit(formula.at_total(formula.totals()))})
    return [Table("points", "", points, most_rows=0), Table("points_to_risk", "", risks, most_rows=0)]


def _points(term: Term) -> Iterator[dict]:
    if isinstance(term, Bands):
        for low, high, points in zip((None, *term.cuts), (*term.cuts, None), term.values, strict=True):
            if term.cuts:
                yield {"at_least": low, "below": high, "points": points}
            else:  # with both blank, it would be the row for a missing value
                yield from ({"below": 0.0, "points": points}, {"at_least": 0.0, "points": points})
    elif isinstance(term, Levels):
        yield from ({"category": level, "points": one} for level, one in zip(term.levels, term.values, strict=True))
    yield {"points": term.missing}


def _coefficients(term: Term) -> Iterator[dict]:
    if isinstance(term, Curve):
        kind = "log" if term.log else "linear"
        ends = {"lowest": term.lowest, "highest": term.highest} if np.isfinite(term.lowest) else {}
        yield {"term": kind, "coefficient": term.slope} | ends
        for knot, change in zip(term.knots, term.changes, strict=True):
            yield {"term": f"{kind}_above", "knot": knot, "coefficient": change} | ends
    elif isinstance(term, Levels):
        for level, value in zip(term.levels, term.values, strict=True):
            yield {"term": "category", "category": level, "coefficient": value}
    if not np.isnan(term.missing):
        yield {"term": MISSING, "coefficient": term.missing}


def shown_intercept(formula: Formula) -> str:
    """A correction for prevalence gives it endless digits. The tables for programs keep them."""
    return exact(round(formula.intercept, 4))


def card(formula: Formula, naming: Naming) -> Table:
    rows = []
    for term in formula.terms:
        assert not isinstance(term, Curve)
        lines = list(zip(naming.findings(term), term.values, strict=True))
        lines = sorted(lines, key=lambda line: line[1]) if isinstance(term, Levels) else lines
        lines += _without_a_value(formula, term, naming)
        rows += [{"Variable": naming.label(term.variable), "Value": text, "Points": int(one)} for text, one in lines]
    return Table("card", "The card. Take one line for each variable, and add up the points.", table_of(rows))


def _without_a_value(formula: Formula, term: Term, naming: Naming) -> list[tuple[str, float]]:
    if np.isnan(term.missing) or naming.is_recorded_code(term.variable):
        return []
    not_known = formula.not_known.get(term.variable, term.missing)
    return [(MISSING, term.missing)] + [("not known", not_known)] * (not_known != term.missing)


def risks(formula: Formula, model: Model) -> Table:
    totals = formula.totals()
    risk = expit(formula.at_total(totals))
    columns = {
        "Total": list(map(exact, totals)),
        "Risk": [precise_percent(each, 1) for each in risk],
        "Threshold": np.where(risk >= model.threshold, "reached", "not reached"),
    }
    if model.contract.bands:
        columns["Band"] = [WORDS[band] for band in model.band(risk)]
    caption = (
        f"From total to risk: risk = 1 / (1 + exp(−L)), where L = {shown_intercept(formula)} + "
        f"{exact(formula.scale)} × total. {model.assumption}"
    )
    return Table("card_risks", caption, pd.DataFrame(columns))


def cut_offs_text(formula: Formula, threshold: float, bands: RiskBands | None) -> str:
    """A card's thresholds as totals. They must be on the formula's own scale."""
    totals = formula.totals()
    risk = expit(formula.at_total(totals))
    meanings = [("reaches the threshold", totals[risk >= threshold], True)]
    if bands and bands.rule_out is not None:
        meanings.append(("rules out", totals[risk < bands.rule_out], False))
    if bands and bands.rule_in is not None:
        meanings.append(("rules in", totals[risk >= bands.rule_in], True))

    def which(met: np.ndarray, upwards: bool) -> str:
        if not len(met):
            return "No total"
        return f"A total of {exact(met[0])} or more" if upwards else f"A total of {exact(met[-1])} or less"

    return " ".join(f"{which(met, upwards)} {meaning}." for meaning, met, upwards in meanings)


def equation(formula: Formula, naming: Naming) -> Table:
    rows = [{"Variable": "Intercept", "Value": "", "Adds to L": shown_intercept(formula)}]
    for term in formula.terms:
        if isinstance(term, Curve):
            lines = [(_range(term, naming), expression(term))]
        else:
            lines = list(zip(naming.findings(term), map(exact, term.values), strict=True))
        lines += [(text, exact(adds)) for text, adds in _without_a_value(formula, term, naming)]
        rows += [{"Variable": naming.label(term.variable), "Value": text, "Adds to L": adds} for text, adds in lines]
    caption = "The equation. L is the intercept plus one line for each variable, and risk = 1 / (1 + exp(−L))."
    if any(isinstance(term, Curve) and term.log for term in formula.terms):
        caption += " ln is the natural logarithm."
    is_long = len(rows) + sum(len(getattr(term, "knots", ())) for term in formula.terms) > _MOST_ROWS_UNFOLDED
    return Table("equation_in_words", caption, table_of(rows), most_rows=500, folded=is_long)


def expression(term: Curve, x: str = "x") -> str:
    """
    >>> expression(Curve("crp", 1, 300, True, 0.5, (20,), (-0.25,), 0))
    '0.5 × ln(x) − 0.25 × max(0, ln(x / 20))'
    """
    text = f"{exact(term.slope)} × {f'ln({x})' if term.log else x}"
    for knot, change in zip(term.knots, term.changes, strict=True):
        above = f"ln({x} / {exact(knot)})" if term.log else f"{x} {'+' if knot < 0 else '−'} {exact(abs(knot))}"
        text += f" {'−' if change < 0 else '+'} {exact(abs(change))} × max(0, {above})"
    return text


def _range(term: Curve, naming: Naming) -> str:
    name, codes = term.variable, naming.codes(term.variable)
    words = ", ".join(
        f"{exact(code)} for {word}" for code in codes if (word := naming.value(name, code)) != exact(code)
    )
    held = f", held within {exact(term.lowest)} to {exact(term.highest)}" if np.isfinite(term.lowest) else ""
    return f"x{held}{words and ': '}{words}"
