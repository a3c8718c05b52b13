"""The style that all figures share. Margins are set by hand, since a layout pass would draw each figure again."""

import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache, partial
from io import BytesIO
from typing import Any
from unicodedata import east_asian_width

import numpy as np
from matplotlib import font_manager, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from hoofbeat.report.plots.fonts import families_for

INK, MUTED, TEAL, PALE = "#1c2b33", "#5b6b75", "#0f6b7a", "#a9ccd2"
SERIES = (TEAL, "#d9822b", "#7a5ea8", "#c2506e", "#5c9a4a", "#4f86c6")
"""Teal is always the development data. Each external site keeps its colour in every figure."""
BESIDE_BASELINES = (TEAL, INK, "#8d9ba3", "#a8843c", "#b5838d", "#8a9a5b")
WIDTH, FONT_SIZE, LINE = 4.9, 9.5, 0.23
"""Inches, points and inches. One width, so that all text has one size on the page."""

_FONTS = ("Arial", "Helvetica", "Liberation Sans", "DejaVu Sans")
_TICKS = {"color": MUTED, "major.size": 0, "major.pad": 5}
_WIDEST_LABEL = 2.05
_TEXT_LINE = 1.25 * FONT_SIZE / 72
_KEY_LINE = 0.2
_BREAKS = (r"(?<= )", r"(?<=[-_/:;,])(?!\d)|(?=[\u3040-\u9fff])", r"(?<=.)")
"""Where a line may end, best first: after a space; inside a name or between CJK letters; anywhere."""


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
        for text in (text for text in figure.findobj(Text) if not text.get_text().isascii()):
            text.set_fontfamily(["sans-serif", *families_for(text.get_text())])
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
    centre = axes.get_position().intervalx.mean() * WIDTH
    axes.set(xlabel=(x := wrapped(x, 1.85 * min(centre, WIDTH - centre))), ylabel=wrapped(y, height + 0.4))
    _extend_downwards(figure_of(axes), x.count("\n") * _TEXT_LINE)
    axes.xaxis.set_label_coords(0.5, -0.28 / height)
    axes.yaxis.set_label_coords(-away / width, 0.5)


def _extend_downwards(figure: Figure, inches: float) -> None:
    """Keeps what is drawn where it is, measured from the top."""
    kept = figure.get_figheight() / (figure.get_figheight() + inches)
    figure.set_figheight(figure.get_figheight() + inches)
    for axes in figure.axes:
        left, bottom, width, height = axes.get_position().bounds
        axes.set_position((left, 1 - (1 - bottom) * kept, width, height * kept))
    for text in figure.texts:
        text.set_y(1 - (1 - text.get_position()[1]) * kept)


def row_axes(labels: Sequence[str], line: float = LINE, bold: Sequence[int] = (), **margins: float) -> Axes:
    """Axes with a named row for each label, the first at the top and at y = 0. Rows under a bold one are indented."""
    texts = [wrapped(label) for label in labels]
    heights = np.array([max(line, text_height(text) + 0.06) if "\n" in text else line for text in texts])
    axes = new_axes(heights.sum(), left=label_room(labels) + 0.1 * bool(bold), **margins)
    if heights.max() > line:
        _stretch_rows(axes, heights / line)
    axes.set(ylim=(len(texts) - 0.5, -0.5), yticks=[])
    axes.spines["left"].set_visible(False)
    edge = 0.06 / WIDTH - axes.get_position().x0
    for row, text in enumerate(texts):
        indent = 0.12 / WIDTH if bold and row not in bold else 0
        place = ((edge + indent) / axes.get_position().width, row)
        weight = "bold" if row in bold else "normal"
        align = "center" if "\n" in text else "center_baseline"
        axes.text(*place, text, va=align, fontweight=weight, transform=axes.get_yaxis_transform())
    return axes


def _stretch_rows(axes: Axes, heights: np.ndarray) -> None:
    """Gives each row its height, in lines. The room is added at its edges, so that all bars stay equally thick."""
    rows, tops, inside = np.arange(len(heights)), heights.cumsum() - heights, np.array([-0.45, 0.45])
    y = np.r_[-10.5, np.c_[rows - 0.5, rows[:, None] + inside].ravel(), len(rows) - 0.5 + np.array([0, 10])]
    down = np.r_[-10, np.c_[tops, (tops + heights / 2)[:, None] + inside].ravel(), heights.sum() + np.array([0, 10])]
    axes.set_yscale("function", functions=(partial(np.interp, xp=y, fp=down), partial(np.interp, xp=down, fp=y)))


def label_room(labels: Iterable[str]) -> float:
    """With some to spare, for bold type and for a reader's font that is a little wider."""
    return 1.08 * max(text_width(wrapped(label)) for label in labels) + 0.2


def key_height(names: Iterable[str]) -> float:
    text, _, down = _key_places(names)[-1]
    return down + text_height(text) / 2 + 0.14


def draw_key(axes: Axes, entries: Sequence[tuple[str, str]]) -> None:
    """Each entry's text in its colour, along the top of the figure."""
    figure = figure_of(axes)
    for (text, across, down), (_, colour) in zip(_key_places(name for name, _ in entries), entries, strict=True):
        figure.text(across / WIDTH, 1 - down / figure.get_figheight(), text, color=colour, va="center")


def _key_places(names: Iterable[str]) -> list[tuple[str, float, float]]:
    """Each entry's text, its left end and its middle. One of several lines has them to itself."""
    places, across, top, height = [], 0.06, 0.01, 0.0
    for text in ("■ " + wrapped(name, WIDTH - 0.6).replace("\n", "\n   ") for name in names):
        width = WIDTH if "\n" in text else 1.08 * text_width(text)
        if across + width > WIDTH:
            across, top = 0.06, top + height
        height = _KEY_LINE + text.count("\n") * _TEXT_LINE
        places.append((text, across, top + height / 2))
        across += width + 0.15
    return places


@lru_cache(maxsize=2048)
def text_width(text: str) -> float:
    """Of the widest line, in inches. A CJK letter counts as a square, so the layout does not depend on its font."""
    if "\n" in text:
        return max(map(text_width, text.split("\n")))
    narrow = "".join(letter for letter in text if east_asian_width(letter) not in "WF")
    width = text_to_path.get_text_width_height_descent(narrow, font_manager.FontProperties(), False)[0]
    return (width + FONT_SIZE * (len(text) - len(narrow))) / 72


def text_height(text: str) -> float:
    return (text.count("\n") + 1) * _TEXT_LINE


def wrapped(text: str, width: float = _WIDEST_LABEL) -> str:
    """The whole text, in lines of at most this many inches."""
    lines = [""]
    for piece in _pieces("".join(letter if letter.isprintable() else " " for letter in text), width, _BREAKS):
        if lines[-1] and text_width((lines[-1] + piece).rstrip()) > width:
            lines.append("")
        lines[-1] += piece
    return "\n".join(line.rstrip() for line in lines)


def _pieces(text: str, width: float, breaks: Sequence[str]) -> list[str]:
    if not breaks or text_width(text.rstrip()) <= width:
        return [text]
    return [piece for part in re.split(breaks[0], text) for piece in _pieces(part, width, breaks[1:])]
