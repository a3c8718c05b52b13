"""Finds installed fonts for the letters that the figures' own font lacks, such as CJK ones."""

from contextlib import suppress
from functools import cache
from os import fsdecode

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font


def families_for(text: str) -> list[str]:
    """What to fall back on. A letter that no installed font has is left to be drawn as a box."""
    own = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    lacking = (letter for letter in text if letter.isprintable() and not own.get_char_index(ord(letter)))
    return list(dict.fromkeys(filter(None, map(_family_with, lacking))))


@cache
def _family_with(letter: str) -> str | None:
    family = next((font.family_name for font in _installed() if font.get_char_index(ord(letter))), None)
    return family and _registered(family)


@cache
def _installed() -> list[FT2Font]:
    """Sans-serif fonts come first. Matplotlib's own list is made once, and lacks any font that was installed since."""
    fonts = []
    for path in font_manager.findSystemFonts():
        with suppress(RuntimeError, OSError):  # a file that FreeType cannot read
            fonts.append(FT2Font(path))
    usable = [font for font in fonts if font.scalable and "LastResort" not in font.family_name]
    return sorted(usable, key=lambda font: ("Sans" not in font.family_name, "Mono" in font.family_name, font.fname))


@cache
def _registered(family: str) -> str:
    for font in _installed():
        if font.family_name == family:
            font_manager.fontManager.addfont(fsdecode(font.fname))
    return family
