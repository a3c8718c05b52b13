"""Results that are words or coded answers: `POS`, `not detected`, `[10828004] Positive`, `Never smoker`."""

from hoofbeat.data.labs.values import GRADES, NEGATIVE, POSITIVE
from hoofbeat.data.names import category_label

ANSWER_CODES = {
    "positive": (
        "10828004 260373001 52101004 11214006 LA6576-8 LA11882-0 LA9633-4 LA15255-5"
        " 9191 4126681 4181412 45884084 45877985 45879438"
    ),
    "negative": (
        "260385009 260415000 2667000 131194007 LA6577-6 LA11883-8 LA9634-2 LA15256-3"
        " 9189 9190 4132135 45878583 45880296 45884086"
    ),
    "yes": "373066001 LA33-6 4188539 45877994",
    "no": "373067005 LA32-8 4188540 45878245",
}
"""SNOMED CT's, LOINC's and OMOP's codes for each word. Detected, present and reactive count as positive."""

YES_OR_NO = dict.fromkeys((*POSITIVE, "yes", "true", "+"), 1.0) | dict.fromkeys((*NEGATIVE, "no", "false", "-"), 0.0)
SCALE = GRADES | YES_OR_NO | {"small": 1.0, "sm": 1.0, "moderate": 2.0, "mod": 2.0, "large": 3.0, "lg": 3.0, "lge": 3.0}
"""For a test in a long table that has no quantities. Such a table has too many tests to give each a scale by hand."""


def answer_label(text: str) -> str:
    """
    >>> answer_label("POS"), answer_label("Never  Smoker")
    ('positive', 'never smoker')
    """
    label = category_label(text)
    return "positive" if label in POSITIVE else "negative" if label in NEGATIVE else label
