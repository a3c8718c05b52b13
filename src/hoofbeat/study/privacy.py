"""The keys that say what shared results may show."""

from typing import Annotated

from pydantic import Field

from hoofbeat.study.section import Section


class Privacy(Section):
    smallest_count: Annotated[int, Field(ge=5, le=100)] = 5
    """No count of patients below this is shown, nor any that subtraction would give away."""
