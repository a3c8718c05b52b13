"""Amends a finished report when its external sites are later used to choose between versions."""

import re
from collections.abc import Sequence
from html import escape
from pathlib import Path

_PLACE = re.compile(r'(<p class="used">).*?(</p>)', re.DOTALL)


def mark_sites_used(folder: Path, sites: Sequence[str]) -> None:
    page = folder / "report.html"
    warning = escape(
        f"Used to choose between versions of the model: {', '.join(sites)}. "
        "Figures from these sites may be optimistic, and are no longer a purely external validation."
    )
    text = _PLACE.sub(lambda place: place[1] + warning * bool(sites) + place[2], page.read_text(encoding="utf-8"))
    draft = page.with_suffix(".part")
    draft.write_text(text, encoding="utf-8")
    draft.replace(page)
