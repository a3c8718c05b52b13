"""Fills in the templates. A report is one HTML page that needs no other file and runs no script."""

from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined

from hoofbeat.report.blocks import Block, Table
from hoofbeat.report.grids import breakable, fits_a_phone, grids
from hoofbeat.report.wording import cell

if TYPE_CHECKING:
    from hoofbeat.report.findings import Contents


def lay_out(contents: "Contents", drawings: Mapping[str, bytes], name: str, subtitle: Sequence[str]) -> str:
    images = {name: f"data:image/svg+xml;base64,{b64encode(svg).decode()}" for name, svg in drawings.items()}
    return TEMPLATES.get_template("report.html").render(findings=contents, name=name, subtitle=subtitle, images=images)


def _runs(blocks: Sequence[Block]) -> Iterator[tuple[str, list[Block]]]:
    """Neighbouring blocks of one kind, so that figures can stand side by side."""
    shown = [block for block in blocks if not (isinstance(block, Table) and block.most_rows == 0)]
    return ((kind, list(run)) for kind, run in groupby(shown, lambda block: type(block).__name__))


TEMPLATES = Environment(
    loader=PackageLoader("hoofbeat.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {"runs": _runs, "grids": grids, "fits_a_phone": fits_a_phone, "breakable": breakable, "cell": cell}
