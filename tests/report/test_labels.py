"""Labels in figures are whole, inside the figure and clear of each other, in any script."""

import warnings
from io import BytesIO
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.text import Text

from hoofbeat.report.plots import canvas, fonts, rows
from hoofbeat.validation.estimates import Estimate
from tests.conftest import require

LABELS = [
    "Fasting glucose over 120 mg/dL on the morning of admission",
    "age",
    "St Mary's University Hospital of the North, first campus, department of emergency medicine and of acute care",
    "St Mary's University Hospital of the South, first campus, department of emergency medicine and of acute care",
    "lab_serum_alanine_aminotransferase_highest_in_first_day",
    "入院時の空腹時血糖値が基準値を超えているかどうか 혈당",
]
FIGURES = {
    "forest": lambda: rows.forest([rows.ForestRow(label, Estimate(0.8, 0.7, 0.9)) for label in LABELS]),
    "bars": lambda: rows.bars({name: pd.Series(1.0, LABELS) for name in LABELS[2:4]}, LABELS[0]),
    "heat map": lambda: rows.heat_map(pd.DataFrame(np.eye(len(LABELS)), LABELS, LABELS)),
}


@given(st.text("abW1 _-/血", max_size=90), st.floats(0.5, 3))
def test_wrapping_loses_no_letter_and_keeps_to_its_width(text, width):
    with canvas.styled():
        lines = canvas.wrapped(text, width)
        assert canvas.text_width(lines) <= width
    assert "".join(lines.split()) == "".join(text.split())


def test_a_word_that_fits_a_line_is_not_broken():
    with canvas.styled():
        assert canvas.wrapped(LABELS[0], 1.0).split() == LABELS[0].split()


@pytest.mark.parametrize("kind", FIGURES)
def test_labels_are_whole_inside_the_figure_and_apart(kind):
    with canvas.styled():
        figure = FIGURES[kind]()
        canvas.rendered(figure)
        figure.draw_without_rendering()
        texts = [*figure.texts, *figure.axes[0].texts, figure.axes[0].xaxis.label]
        boxes = [text.get_window_extent() for text in texts if text.get_text()]
    assert {"".join(label.split()) for label in LABELS} <= {"".join(text.get_text().split()) for text in texts}
    assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


@pytest.mark.parametrize("axis", [rows.slope_axis, rows.ratio_axis])
@pytest.mark.parametrize("size", [3, 300, 999_999, 1.4e20, 1e300])
def test_an_interval_of_any_width_leaves_room_for_the_plot(axis, size):
    """Two unlike hospitals gave a new one an observed over expected of 1.00, from 7e-21 to 1.4e20."""
    estimates = [Estimate(1.0, 1 / size, size), Estimate(1.0, -size, size), Estimate(min(size, 1e9), -size, size)]
    with canvas.styled():
        figure = rows.forest([rows.ForestRow(*row) for row in zip(LABELS, estimates, strict=False)], axis=axis)
        figure.draw_without_rendering()
        assert all(figure.bbox.contains(*text.get_window_extent().max) for text in figure.axes[0].texts)
    assert figure.axes[0].get_position().width * canvas.WIDTH > 0.5


def test_cjk_text_has_its_own_glyphs_in_a_png():
    with canvas.styled():
        require(fonts.families_for("血"), "a CJK font, such as fonts-noto-cjk")
        figure = FIGURES["forest"]()
        canvas.rendered(figure)
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "Glyph .* missing")
            figure.savefig(BytesIO(), format="png")
    assert any(len(text.get_fontfamily()) > 1 for text in figure.findobj(Text))


def test_without_a_font_the_svg_still_has_the_text(monkeypatch):
    monkeypatch.setattr(fonts, "_family_with", lambda letter: None)
    with canvas.styled():
        assert "入院時" in canvas.rendered(FIGURES["forest"]())["svg"].decode()
