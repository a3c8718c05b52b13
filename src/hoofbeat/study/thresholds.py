"""The keys that say where a condition is ruled out, and where it is ruled in."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import model_validator

from hoofbeat.study.section import Section, Share


class RuleOut(Section):
    sensitivity: Share | None = None
    risk: Share | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.sensitivity is None) == (self.risk is None):
            raise ValueError("give either sensitivity or risk")
        return self


class RuleIn(Section):
    specificity: Share | None = None
    risk: Share | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.specificity is None) == (self.risk is None):
            raise ValueError("give either specificity or risk")
        return self


class Thresholds(Section):
    """A stated risk is on the scale of the risks that `predict` gives."""

    rule_out: RuleOut | None = None
    rule_in: RuleIn | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_one_risk(cls, given: Any) -> Any:
        """One bare risk rules out below it, and rules in from it on."""
        is_bare = isinstance(given, Mapping) and set(given) == {"risk"}
        return {"rule_out": given, "rule_in": given} if is_bare else given

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if not (self.rule_out or self.rule_in):
            raise ValueError("give rule_out, rule_in or both")
        if self.rule_out and self.rule_in and (self.rule_out.risk or 0) > (self.rule_in.risk or 1):
            raise ValueError("the risk of rule_out is above that of rule_in. Swap them")
        return self
