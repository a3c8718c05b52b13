"""Reads a study file."""

from pathlib import Path

import yaml

from hoofbeat.study.schema import Study


def load_study(path: Path) -> Study:
    # Every scalar stays text until the schema types it: YAML would read `no` as false and the code 0117 as 79.
    given = yaml.load(path.read_bytes(), yaml.BaseLoader)
    return Study.model_validate(given, context={"folder": path.resolve().parent})
