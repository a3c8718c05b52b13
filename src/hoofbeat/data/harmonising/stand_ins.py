"""Stops where a test is read as one that is weighed otherwise, as urea is for BUN, and its unit does not say how."""

from collections.abc import Iterable

from hoofbeat.data.harmonising.columns import split_unit
from hoofbeat.data.harmonising.rules import VariableRule
from hoofbeat.data.labs.dictionary import analyte_within, analytes, find_analyte
from hoofbeat.data.names import name_key
from hoofbeat.errors import InputError


def require_what_is_weighed(
    name: str, rule: VariableRule, units: Iterable[str | None], source: str, key: str | None
) -> None:
    """Neither guess is safe, since some laboratories call their BUN "urea".

    `name` is the data's own for the test. `key` is its name under `units`, or None if only the file can say more.
    A None among `units` stands for values that have none.
    """
    wanted = analytes().get(rule.analyte or "")
    if not (wanted and wanted.weighed):
        return
    name = split_unit(name)[0]
    if name_key(name) == name_key(split_unit(rule.name)[0]):  # then the study's `analyte` has said what it is
        return
    if not ((own := find_analyte(name) or analyte_within(name)) and own.stands_in_for(wanted)):
        return
    for stated in units:
        unit = stated or (rule.unit if rule.bare != "refused" else None)
        if unit and (as_named := own.saying_what_is_weighed(unit)) != unit:
            found = f"in {unit}" if stated else f"with no unit, so presumably in {unit}"
            fix = f'add `units: {{"{key}": "{as_named}"}}`' if key else f"write {as_named} in the file"
            raise InputError(
                f"{source} has {name!r} {found}, and the study reads it as {wanted.name}, which is weighed "
                f"otherwise. To have it converted, {fix}. If it is {wanted.name} already, write "
                f"{wanted.saying_what_is_weighed(unit)} there instead."
            )
