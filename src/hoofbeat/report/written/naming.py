"""Words for a formula's variables, bands and numbers."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from hoofbeat.cohort import Variable
from hoofbeat.methods.written.formula import Bands, Levels
from hoofbeat.model.contract import Contract
from hoofbeat.report.wording import with_unit

MISSING = "missing"


def exact(value: float) -> str:
    """With every digit that it has, and no exponent.

    >>> exact(-0.0000123), exact(2500.0)
    ('−0.0000123', '2500')
    """
    return np.format_float_positional(float(value) + 0.0, trim="-").replace("-", "−")


@dataclass(frozen=True)
class Naming:
    contract: Contract

    @cached_property
    def variables(self) -> dict[str, Variable]:
        return {variable.name: variable for variable in self.contract.inputs}

    @cached_property
    def _uses(self) -> Counter[str]:
        return Counter(variable.label or variable.name for variable in self.contract.inputs)

    def label(self, name: str) -> str:
        """With its unit, and with its name if another variable has the same label."""
        variable = self.variables[name]
        label = variable.label or name
        return with_unit(f"{label} [{name}]" if self._uses[label] > 1 else label, variable.unit)

    def is_recorded_code(self, name: str) -> bool:
        """Whether it flags or counts a code in dated records, and so cannot be missing."""
        return self.variables[name].kind == "number" and name not in self.contract.ranges

    def codes(self, name: str) -> list[float]:
        """Of a number that stands for words, or is only ever 0 or 1."""
        variable = self.variables[name]
        if variable.kind == "category" or variable.unit:
            return []
        coded = {float(code) for code, _ in variable.words if code.removeprefix("-").replace(".", "", 1).isdecimal()}
        return sorted(coded | ({0.0, 1.0} if name in self.contract.flags else set()))

    def value(self, name: str, value: str | float) -> str:
        variable = self.variables[name]
        return variable.word_for(value) if isinstance(value, str) or value in self.codes(name) else exact(value)

    def findings(self, term: Bands | Levels) -> list[str]:
        """What each band or level is called."""
        if isinstance(term, Levels):
            return [self.value(term.variable, level) for level in term.levels]
        edges = [-np.inf, *term.cuts, np.inf]
        return [self._band(term.variable, low, high) for low, high in pairwise(edges)]

    def _band(self, name: str, low: float, high: float) -> str:
        if self.is_recorded_code(name) and (low, high) in ((-np.inf, 1), (1, np.inf)):
            return "recorded" if low == 1 else "not recorded"
        within = [code for code in self.codes(name) if low <= code < high]
        if np.isinf(low):
            span = "any value" if np.isinf(high) else f"under {exact(high)}"
        else:
            span = f"{exact(low)} or more" if np.isinf(high) else f"{exact(low)} to under {exact(high)}"
        if not within:
            return span
        words = " or ".join(self.value(name, code) for code in within)
        # Beyond 0 and 1, the data may hold codes that have no word.
        return words if name in self.contract.flags else f"{words} (code {span})"
