import json
from pathlib import Path

import pandas as pd
import pytest

from hoofbeat.validation.scored import Scored

ORACLES = Path(__file__).parents[1] / "oracles"


@pytest.fixture(scope="session")
def from_r():
    return json.loads((ORACLES / "expected.json").read_text())


@pytest.fixture(scope="session")
def oracle_table():
    return lambda name: pd.read_csv(ORACLES / f"{name}.csv")


@pytest.fixture(scope="session")
def oracle_scores(oracle_table):
    scores = oracle_table("scores")
    return {name: Scored.of(scores["y"], scores[name]) for name in "ab"}
