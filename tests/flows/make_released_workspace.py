"""Packs a small workspace of simulated patients, for every later release to open. Run it with the release installed:

    python -m tests.flows.make_released_workspace

Version 1 is promoted, then version 2, which is rolled back. The risks of both and the list of versions are saved too.
"""

import os
import re
import tarfile
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.flows.studies import hospital, run_here, write_study

ARCHIVE = Path(__file__).absolute().parent / "released" / f"workspace-{version('hoofbeat')}.tar.xz"
_NOT_NEEDED = re.compile(r"(\.prefect|figures|tables|wheels|\.html|\.png|\.svg|explanations\.csv)$")


def make(folder):
    hospital("E", 100, 2).to_csv("new.csv", index=False)
    for number, learners in enumerate([["logistic"], ["naive_bayes", "tree"]], 1):
        write_study(folder, {"north": hospital("N", 500, 1)}, learners=learners, gate={"fraction": 0.3})
        run_here("train", "study.yaml", "--jobs", 1)
        run_here("promote", "study.yaml", "--override", "for the tests")
        run_here("predict", "study.yaml", "new.csv", "--out", f"risks-{number}.csv")
    run_here("rollback", "study.yaml", "--reason", "no better")
    Path("models.txt").write_text(run_here("models", "study.yaml"))


if __name__ == "__main__":
    os.environ["LOGNAME"] = "tests"  # decisions record the user
    ARCHIVE.parent.mkdir(exist_ok=True)
    with TemporaryDirectory() as scratch:
        os.chdir(scratch)
        make(Path(scratch))
        with tarfile.open(ARCHIVE, "x:xz") as archive:
            archive.add(".", filter=lambda file: None if _NOT_NEEDED.search(file.name) else file)
