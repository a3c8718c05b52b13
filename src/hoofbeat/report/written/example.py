"""A worked example. Its values are made up from the formula alone, so it is no patient's row."""

from scipy.special import expit

from hoofbeat.methods.written.formula import Bands, Curve, Formula, Levels, Term
from hoofbeat.methods.written.round_numbers import roundest
from hoofbeat.report.blocks import Table, table_of
from hoofbeat.report.wording import precise_percent
from hoofbeat.report.written.naming import MISSING, Naming, exact
from hoofbeat.report.written.tables import expression, shown_intercept

_LEAST_TERMS_FOR_A_GAP = 3


def worked_example(formula: Formula, naming: Naming) -> Table:
    """The last variable is left missing, to show that rule too."""
    column = "Points" if formula.is_card else "Adds to L"
    rows = [] if formula.is_card else [{"Variable": "Intercept", "Value": "", column: shown_intercept(formula)}]
    total = 0.0
    for at, term in enumerate(formula.terms, 1):
        shows_gap = at == len(formula.terms) >= _LEAST_TERMS_FOR_A_GAP and not naming.is_recorded_code(term.variable)
        value = None if shows_gap else _made_up(term, naming, high=at % 2 == 1)
        adds = term.missing if value is None else float(term.of([value])[0])
        total, shown = total + adds, exact(round(adds, 4))
        if isinstance(term, Curve) and isinstance(value, float):
            shown = f"{expression(term, f'({exact(value)})' if value < 0 else exact(value))} = {shown}"
        text = MISSING if value is None else naming.value(term.variable, value)
        rows.append({"Variable": naming.label(term.variable), "Value": text, column: shown})
    log_odds = formula.at_total(total)
    last = ("Total", exact(total)) if formula.is_card else ("L", exact(round(log_odds, 4)))
    for name, shown in (last, ("Risk", precise_percent(expit(log_odds), 1))):
        rows.append({"Variable": name, "Value": "", column: shown})
    return Table("worked_example", "A worked example, for a made-up patient.", table_of(rows))


def _made_up(term: Term, naming: Naming, high: bool) -> str | float:
    if isinstance(term, Levels):
        return term.levels[-high]
    if codes := naming.codes(term.variable):
        return codes[-high]
    if isinstance(term, Bands):
        cuts = term.cuts or naming.contract.ranges.get(term.variable, (0.0,))[:1]
        low, top = (cuts[-2:] if high else cuts[:2]) if len(cuts) > 1 else (cuts[0], cuts[0])
    else:
        corners = term.corners
        low, top = corners[-2:] if high else corners[:2]
    quarter = (top - low) / 4
    # Close cut-offs may be those of a count, which has no values between them.
    return float(low) if top - low == 1 else float(roundest(low + quarter, top - quarter, low + 2 * quarter))
