"""Risks worked out from the printed tables, as a reader would. It uses none of Hoofbeat's code."""

import csv
import math


def read(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def by_variable(lines):
    names = dict.fromkeys(line["variable"] for line in lines if line["variable"])
    return {name: [line for line in lines if line["variable"] == name] for name in names}


def is_number(value):
    return isinstance(value, int | float) and not math.isnan(value)


def if_not_known(folder, patient, name):
    """What a pending result or an absent column adds, if it has a line of its own."""
    lines = read(folder / "not_known.csv") if (folder / "not_known.csv").exists() else []
    return [
        float(one["adds"]) for one in lines if one["variable"] == name and patient.get(name, "pending") == "pending"
    ]


def from_card(folder, patient):
    total = 0
    for name, lines in by_variable(read(folder / "points.csv")).items():
        value = patient.get(name)
        (missing,) = [line for line in lines if not (line["at_least"] or line["below"] or line["category"])]
        met = [line for line in lines if line["category"] and line["category"] == value]
        if is_number(value):
            bands = [line for line in lines if line is not missing]
            met = [one for one in bands if float(one["at_least"] or "-inf") <= value < float(one["below"] or "inf")]
        (line,) = met or [missing]
        total += int([*if_not_known(folder, patient, name), line["points"]][0])
    return {int(line["points"]): float(line["risk"]) for line in read(folder / "points_to_risk.csv")}[total]


def from_equation(folder, patient):
    table = read(folder / "equation.csv")
    (total,) = [float(line["coefficient"]) for line in table if line["term"] == "intercept"]
    for name, lines in by_variable(table).items():
        value = patient.get(name)
        if is_number(value):
            total += sum(float(line["coefficient"]) * term(line, value) for line in lines if line["term"] != "missing")
        else:
            met = [line for line in lines if line["term"] == "category" and line["category"] == value]
            (line,) = met or [line for line in lines if line["term"] == "missing"]
            total += float([*if_not_known(folder, patient, name), line["coefficient"]][0])
    return 1 / (1 + math.exp(-total))


def term(line, value):
    x = min(max(value, float(line["lowest"] or "-inf")), float(line["highest"] or "inf"))
    match line["term"]:
        case "linear":
            return x
        case "log":
            return math.log(x)
        case "linear_above":
            return max(0, x - float(line["knot"]))
        case "log_above":
            return max(0, math.log(x / float(line["knot"])))
    raise AssertionError(line["term"])
