import numpy as np

from hoofbeat.methods.panels import Tests
from hoofbeat.methods.selectors.base import Context
from hoofbeat.methods.selectors.given import All, Expert

Y = np.array([0, 0, 0, 1, 1, 1])
X = np.array([[0, 1, 0, 1, 0, 1], [1, 1, 1, 1, 1, 1], [1, 1, 1, 0, 0, 0], [0, 0, 0, 0, 1, 1]], float).T
SOURCES = ["age", "ward", "crp", "ward"]


def test_columns_keep_their_order():
    assert All().rank(X, Y, Context()).tolist() == [0, 1, 2, 3]
    assert Expert().rank(X, Y, Context(sources=SOURCES, expert=["ward", "age", "absent"])).tolist() == [0, 1, 3]


def test_a_cap_puts_the_strongest_first():
    assert All().rank(X, Y, Context(tests=Tests.each_column(4, 2))).tolist() == [2, 3, 0, 1]
    assert Expert().rank(
        X, Y, Context(sources=SOURCES, expert=["age", "ward"], tests=Tests.each_column(4, 1))
    ).tolist() == [3, 0, 1]
