"""Small simulated studies for the tests of intake."""

import numpy as np
import pandas as pd
import pytest

from hoofbeat.data.extracts.cohort import read_extracts
from hoofbeat.errors import InputError
from hoofbeat.study.loading import load_study


def table(rows=60, seed=0, **columns):
    """An outcome `y`, an `age` that says nothing about it, and the given columns, repeated to length."""
    rng = np.random.default_rng(seed)
    given = {name: pd.Series(list(values) * rows).iloc[:rows] for name, values in columns.items()}
    return pd.DataFrame({"y": rng.permutation(rows) % 2, "age": rng.normal(55, 12, rows).round(1)} | given)


def write_study(folder, keys="", entries=None, outcome="y", **sites):
    """One CSV file for each site. `entries` has further keys for a site's extract."""
    for site, rows in sites.items():
        rows.to_csv(folder / f"{site}.csv", index=False)
    extracts = ", ".join(f"{{path: {site}.csv, {(entries or {}).get(site, '')}}}" for site in sites)
    path = folder / "study.yaml"
    path.write_text(f"name: test\nextracts: [{extracts}]\noutcome: {outcome}\n{keys}\n", encoding="utf-8")
    return path


def read(folder, keys="", entries=None, outcome="y", **sites):
    return read_extracts(load_study(write_study(folder, keys, entries, outcome, **sites)))


def read_file(path, keys="", entry="", outcome="y"):
    """The cohort of a study of one file that is already there."""
    study = path.with_name("study.yaml")
    study.write_text(f"name: test\nextracts: [{{path: {path.name}, {entry}}}]\noutcome: {outcome}\n{keys}\n")
    return read_extracts(load_study(study))[0]


def cohort_of(*arguments, **sites):
    return read(*arguments, **sites)[0]


def refusal(*arguments, **sites):
    with pytest.raises(InputError) as raised:
        read(*arguments, **sites)
    return str(raised.value)


def counted_in(notes, words, variable=None):
    """How many rows the notes with these words count."""
    return sum(note.count for note in notes if words in note.text.lower() and variable in (None, note.variable))
