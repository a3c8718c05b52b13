"""The style that all figures share. Margins are set by hand, since a layout pass would draw each figure again."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from io import BytesIO
from typing import Any

from matplotlib import font_manager, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.textpath import text_to_path

INK, MUTED, TEAL, PALE = "#1c2b33", "#5b6b75", "#0f6b7a", "#a9ccd2"
SERIES = (TEAL, "#d9822b", "#7a5ea8", "#c2506e", "#5c9a4a", "#4f86c6")
"""Teal is always the development data. Each external site keeps its colour in every figure."""
BESIDE_BASELINES = (TEAL, INK, "#8d9ba3", "#a8843c", "#b5838d", "#8a9a5b")
WIDTH, FONT_SIZE, LINE = 4.9, 9.5, 0.23
"""Inches, points and inches. One width, so that all text has one size on the page."""

_FONTS = ("Arial", "Helvetica", "Liberation Sans", "DejaVu Sans")
_TICKS = {"color": MUTED, "major.size": 0, "major.pad": 5}
_WIDEST_LABEL = 2.05


@cache
def _style() -> dict[Any, Any]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return {
        "font.family": "sans-serif",
        "font.sans-serif": sorted(_FONTS, key=lambda name: name not in installed),
        "font.size": FONT_SIZE,
        "text.parse_math": False,
        "text.usetex": False,
        "text.hinting": "no_hinting",  # quicker, and print needs none
        "text.color": INK,
        "axes.labelcolor": MUTED,
        "axes.edgecolor": "#b4c0c7",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.titlesize": FONT_SIZE,
        "axes.titley": 1.0,
        "axes.formatter.useoffset": False,
        "grid.color": "#edf1f3",
        **{f"{axis}tick.{key}": value for axis in "xy" for key, value in _TICKS.items()},
        "lines.linewidth": 1.8,
        "lines.solid_capstyle": "round",
        "figure.autolayout": False,
        "savefig.bbox": None,
        "svg.fonttype": "none",
        "svg.hashsalt": "hoofbeat",
    }


@contextmanager
def styled() -> Iterator[None]:
    with rc_context(_style()), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the SVG keeps the text, and a browser has the glyph
        yield


def rendered(figure: Figure) -> dict[str, bytes]:
    """The figure's files, by their suffix."""
    svg, png = BytesIO(), BytesIO()
    with styled():
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None, "Format": None, "Type": None})
        figure.savefig(png, format="png", dpi=200, pil_kwargs={"compress_level": 1}, metadata={"Software": None})
    return {"svg": svg.getvalue(), "png": png.getvalue()}


def new_axes(height: float, left: float = 0.6, bottom: float = 0.5, top: float = 0.12, right: float = 0.18) -> Axes:
    """A figure with one plotting area of this height. All sizes are in inches."""
    figure = Figure((WIDTH, height + bottom + top))
    return add_axes(figure, left, bottom, WIDTH - left - right, height)


def add_axes(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    across, up = figure.get_size_inches()
    return figure.add_axes((left / across, bottom / up, width / across, height / up))


def figure_of(axes: Axes) -> Figure:
    assert isinstance(axes.figure, Figure)
    return axes.figure


def axis_titles(axes: Axes, x: str = "", y: str = "", away: float = 0.42) -> None:
    """At fixed places, which spares matplotlib from measuring every tick."""
    width, height = axes.get_position().size * figure_of(axes).get_size_inches()
    axes.set(xlabel=x, ylabel=y)
    axes.xaxis.set_label_coords(0.5, -0.28 / height)
    axes.yaxis.set_label_coords(-away / width, 0.5)


def row_axes(labels: Sequence[str], line: float = LINE, bold: Sequence[int] = (), **margins: float) -> Axes:
    """Axes with a named row for each label, the first at the top and at y = 0. Rows under a bold one are indented."""
    texts = [fitted(label) for label in labels]
    axes = new_axes(line * len(texts), left=label_room(texts) + 0.1 * bool(bold), **margins)
    axes.set(ylim=(len(texts) - 0.5, -0.5), yticks=[])
    axes.spines["left"].set_visible(False)
    edge = 0.06 / WIDTH - axes.get_position().x0
    for row, text in enumerate(texts):
        indent = 0.12 / WIDTH if bold and row not in bold else 0
        place = ((edge + indent) / axes.get_position().width, row)
        weight = "bold" if row in bold else "normal"
        axes.text(*place, text, va="center_baseline", fontweight=weight, transform=axes.get_yaxis_transform())
    return axes


def label_room(labels: Iterable[str]) -> float:
    """With some to spare, for bold type and for a reader's font that is a little wider."""
    return 1.08 * max(text_width(fitted(label)) for label in labels) + 0.2


def key_height(names: Iterable[str]) -> float:
    return _key_places(names)[-1][2] + 0.22


def draw_key(axes: Axes, entries: Sequence[tuple[str, str]]) -> None:
    """Each entry's text in its colour, along the top of the figure."""
    figure = figure_of(axes)
    for (text, across, down), (_, colour) in zip(_key_places(name for name, _ in entries), entries, strict=True):
        figure.text(across / WIDTH, 1 - down / figure.get_figheight(), text, color=colour, va="center")


def _key_places(names: Iterable[str]) -> list[tuple[str, float, float]]:
    places, across, down = [], 0.06, 0.11
    for text in (f"■ {fitted(name)}" for name in names):
        if across + (width := 1.08 * text_width(text)) > WIDTH:
            across, down = 0.06, down + 0.2
        places.append((text, across, down))
        across += width + 0.15
    return places


@lru_cache(maxsize=2048)
def text_width(text: str) -> float:
    """In inches. A glyph that the font lacks may be a wide one in the reader's."""
    width = text_to_path.get_text_width_height_descent(text, font_manager.FontProperties(), False)[0]
    return (width + 0.3 * FONT_SIZE * sum(ord(letter) > 0x2E7F for letter in text)) / 72


def fitted(text: str, width: float = _WIDEST_LABEL) -> str:
    """The text on one line, cut in the middle if it is too wide: names often differ only in their ends."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    keep, shown = min(len(text), 60), text if len(text) <= 60 else f"{text[:40]}…{text[-20:]}"
    while (measured := text_width(shown)) > width:
        keep = min(keep - 1, int(keep * width / measured))
        shown = f"{text[: keep - keep // 3]}…{text[len(text) - keep // 3 :]}"
    return shown
