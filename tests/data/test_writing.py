import csv

import numpy as np
import pandas as pd
import pytest

from hoofbeat.data.writing import write_csv
from hoofbeat.errors import InputError


def test_values_read_back_exactly(tmp_path):
    numbers = np.append(np.random.default_rng(0).normal(size=3), np.nan)
    frame = pd.DataFrame({"x": numbers, "a,b": ['say "hi"', "two\nlines", "µ", None], "n": [1, -2, 3, 4]})
    write_csv([frame[:2], frame[2:]], tmp_path / "new" / "t.csv")
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "new" / "t.csv", float_precision="round_trip"), frame, check_exact=True
    )


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    write_csv(pd.DataFrame({"=name": ["=1+1", "@x", "-cmd", " +a", "-1.5", "++"]}), tmp_path / "t.csv")
    found = [row[0] for row in csv.reader((tmp_path / "t.csv").read_text().splitlines())]
    assert found == ["'=name", "'=1+1", "'@x", "'-cmd", "' +a", "-1.5", "++"]


def test_a_failure_leaves_the_old_file(tmp_path):
    def blocks():
        yield pd.DataFrame({"x": [1]})
        raise OSError(28, "No space left on device")

    write_csv(pd.DataFrame({"old": [1]}), tmp_path / "t.csv", private=True)
    with pytest.raises(InputError, match="No space"):
        write_csv(blocks(), tmp_path / "t.csv")
    assert [(path.read_text(), path.stat().st_mode & 0o777) for path in tmp_path.iterdir()] == [("old\n1\n", 0o600)]
