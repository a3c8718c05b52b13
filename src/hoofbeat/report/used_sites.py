"""Amends a finished report when its external sites are later used to choose between versions."""

import re
from collections.abc import Sequence
from html import escape
from pathlib import Path

_CAUTION = re.compile(r'(<p class="used">).*?(</p>)', re.DOTALL)
_IN_METHODS = re.compile(r'(<span class="used-in-methods">).*?(</span>)', re.DOTALL)


def mark_sites_used(folder: Path, sites: Sequence[str]) -> None:
    page, names = folder / "report.html", ", ".join(sites)
    caution = (
        f"Used to choose between versions of the model: {names}. "
        "Figures from these sites may be optimistic, and are no longer a purely external validation."
    )
    method = (
        f" We also used external data ({names}) to choose between versions, so the figures there may be optimistic."
    )
    text = _filled(page.read_text(encoding="utf-8"), _CAUTION, caution * bool(sites))
    text = _filled(text, _IN_METHODS, method * bool(sites))
    draft = page.with_suffix(".part")
    draft.write_text(text, encoding="utf-8")
    draft.replace(page)


def _filled(page: str, places: re.Pattern, text: str) -> str:
    return places.sub(lambda place: place[1] + escape(text) + place[2], page)
