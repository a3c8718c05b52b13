"""The calculator of a card or an equation as one HTML file. It is the served page, with the formula for a server."""

import json
import re
from base64 import b64encode
from dataclasses import asdict
from hashlib import sha256
from importlib.resources import files
from typing import Any

from hoofbeat.data.labs.values import parse_value
from hoofbeat.model.finished import Model
from hoofbeat.model.printed import printed_formula
from hoofbeat.search.written_model import WrittenModel
from hoofbeat.serving.describing import describe, label_of
from hoofbeat.serving.patients import PatientReader

_PAGE = files("hoofbeat.serving") / "page"
_IMPORT = re.compile(r'^import [^;]* from "\./(.+)";\n', re.MULTILINE)
_STYLE_TAG = '<link rel="stylesheet" href="page/calculator.css">'
_SCRIPT_TAG = '<script type="module" src="page/api.js"></script>'


def offline_page(model: Model, version: int) -> str | None:
    """None for a model that is not its formula, or that takes dated records."""
    if not (isinstance(model.fitted, WrittenModel) and model.takes_tables):
        return None
    script = "\n".join(_modules("offline.js").values())
    allowed = b64encode(sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; script-src 'sha256-{allowed}'; style-src 'unsafe-inline'; img-src data:"
    data = json.dumps(_data(model, model.fitted, version), allow_nan=False).replace("<", r"\u003c")
    head = f'<meta http-equiv="Content-Security-Policy" content="{policy}; form-action \'none\'">'
    page = _read("index.html").replace(_STYLE_TAG, f"{head}\n<style>\n{_read('calculator.css')}</style>")
    scripts = f'<script type="application/json" id="model">{data}</script>\n<script type="module">{script}</script>'
    return page.replace(_SCRIPT_TAG, scripts)


def _read(name: str) -> str:
    return (_PAGE / name).read_text(encoding="utf-8")


def _modules(name: str) -> dict[str, str]:
    """A module after all that it imports, each without its imports. The page's top-level names are unique."""
    source, needed = _read(name), dict[str, str]()
    for imported in _IMPORT.findall(source):
        needed |= _modules(imported)
    return needed | {name: _IMPORT.sub("", source)}


def _data(model: Model, fitted: WrittenModel, version: int) -> dict[str, Any]:
    rules, formula = PatientReader(model.require_extracts()).rules, printed_formula(model)
    assert formula is not None
    by_name = {rule.name: rule for rule in rules.variables}
    labels = {name: label_of(rule, rule.analyte) for name, rule in by_name.items()}
    rescaling = 1 if formula.is_card or not model.contract.recalibration else model.contract.recalibration.slope
    terms = [
        asdict(term)
        | {"label": labels[term.variable], "span": term.span, "typical": typical * rescaling}
        | {"gap_shift": fitted.gap_shifts.get(term.variable, 0)}
        | {"not_known": formula.not_known.get(term.variable, term.missing)}
        | {"inputs": [rule.name for rule in rules.restricted_to([term.variable]).inputs]}
        for term, typical in zip(formula.terms, fitted.typical.tolist(), strict=True)
    ]
    readings = {
        rule.name: {"scale": rule.scale, "censored": rule.censored, "meets_cutoffs": rule.meets_cutoffs}
        | {"missing": [value.number for code in rule.missing if (value := parse_value(code))]}
        for rule in rules.inputs
    }
    needed = rules.model_copy(update={"include": {}, "exclude": {}}).restricted_to(formula.variables)
    derived = [
        {"name": name, "label": labels[name], "sources": how.sources, "limits": by_name[name].limits}
        | {"how": "ratio" if how.ratio else "change" if how.change else "difference"}
        for name, how in needed.derived.items()
    ]
    return {
        "description": describe(model, rules, version, None).model_dump(),
        "formula": {"intercept": formula.intercept, "scale": formula.scale, "is_card": formula.is_card, "terms": terms},
        "readings": readings,
        "derived": derived,
    }
