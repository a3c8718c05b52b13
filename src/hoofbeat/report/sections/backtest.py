"""What screening would have found on past dates."""

from dataclasses import asdict
from typing import Any

from hoofbeat.errors import counted
from hoofbeat.privacy.policy import HIDDEN, DisclosurePolicy
from hoofbeat.report.blocks import Answer, Section, Table, Text, table_of
from hoofbeat.study.durations import describe_duration
from hoofbeat.validation.screening_yield import Backtest, ListYield


def backtest_section(backtest: Backtest, policy: DisclosurePolicy) -> Section:
    within, everyone = describe_duration(backtest.horizon), backtest.lists[-1]
    text = (
        f"The development sites were screened {_when(backtest)}, from the records before each date. A case counts as "
        f"found if it was on a list and was diagnosed within {within}. Each person was scored by a model, and by "
        "rates, that were learned without them, though from the same years."
    )
    if backtest.share < 1:
        text += (
            f" Only the {backtest.share:.0%} who were held out are counted, so a list of 100 holds about "
            f"{100 * backtest.share:.0f} of them."
        )
    lines = []
    for one in backtest.lists:
        line: dict[str, Any] = {"List": f"First {one.size:,}" if one.size else "Everyone"}
        if one.range:
            line |= {"Promised": f"{one.promised:,.1f}", "95% range": f"{one.range[0]:,} to {one.range[1]:,}"}
        line["Found"] = _found(one, policy)
        if one.range:
            line["As promised"] = "yes" if one.is_as_promised else "no"
        line["Share of cases"] = f"{min(one.found / everyone.found, 1):.0%}" if one.found and everyone.found else HIDDEN
        line["Found on one whole list"] = f"{_per_list(one, backtest):,.1f}" if one.found else HIDDEN
        lines.append(line | {"Lead time, months": _lead(one)})
    caption = bool(everyone.range) * (
        "Promised is the sum of the risks, and its range is what chance allows (Poisson). A list is not as promised if "
        "it is off by over a factor of 1.25, with 99.5% confidence. "
    )
    caption += (
        f"Found is summed over the dates, makes up for people lost to follow-up, and is rounded to the nearest "
        f"{policy.smallest_count}. Lead time is from the list to the diagnosis: the median, and the quartiles."
    )
    return Section("backtest", "Screening on past dates", [Text(text), Table("backtest", caption, table_of(lines))])


def backtest_answer(backtest: Backtest, policy: DisclosurePolicy) -> Answer:
    one, question = backtest.headline, "What would screening find?"
    within, each = describe_duration(backtest.horizon), _per_list(one, backtest)
    if one.found and one.size:
        short = f"A list of {one.size:,} held about {each:,.1f} people who were diagnosed within {within}."
    elif one.found:
        short = f"About {each:,.1f} of those scored on a date were diagnosed within {within}."
    else:
        short = "Too few cases followed the past dates to tell."
    lists = f"the lists of {one.size:,}" if one.size else "the lists of everyone"
    promised = "" if one.promised is None else f" promised {one.promised:,.1f} cases and"
    whom = f"the {backtest.share:.0%} who were held out" if backtest.share < 1 else "people that it had not seen"
    details = [f"Screened {_when(backtest)}, in {whom}, {lists}{promised} found {_found(one, policy)}."]
    if (median := one.lead_months[1]) is not None:
        details.append(f"Half of them were listed at least {median:g} months before their diagnosis.")
    if missed := one.is_as_promised is False:
        details.append("That is outside what chance allows, so do not plan by its risks.")
    return Answer(question, short, details, warns=missed)


def backtest_summary(backtest: Backtest) -> dict[str, Any]:
    return {
        "dates": [f"{day:%Y-%m-%d}" for day in backtest.dates],
        "horizon_days": backtest.horizon.total_seconds() / 86_400,
        "share_tested": backtest.share,
        "lists": [asdict(one) | {"range": one.range} for one in backtest.lists],
    }


def _when(backtest: Backtest) -> str:
    first, last = (f"{backtest.dates[at]:%B %Y}" for at in (0, -1))
    return f"on {counted(len(backtest.dates), 'date')} " + (
        f"in {first}" if first == last else f"from {first} to {last}"
    )


def _found(one: ListYield, policy: DisclosurePolicy) -> str:
    return policy.few if one.found is None else f"≈{one.found:,}"


def _per_list(one: ListYield, backtest: Backtest) -> float:
    return (one.found or 0) / backtest.share / len(backtest.dates)


def _lead(one: ListYield) -> str:
    lower, median, upper = one.lead_months
    return HIDDEN if median is None else f"{median:g}" + ("" if lower is None else f" ({lower:g} to {upper:g})")
