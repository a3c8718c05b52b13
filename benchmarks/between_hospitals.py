"""The default recipe beside its peers at hospitals that they never saw: each site of a table is left out in turn.

    python benchmarks/between_hospitals.py TABLE.csv... [--efforts standard] [--peers autogluon-best catboost]

A table has numbers, the outcome `y` and the `site`. Figures are means over its sites. The peers' results are those
recorded in between_hospitals.csv, except for the peers named by --peers, which are run again.
"""

import argparse
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import peers
from accuracy import print_tables
from sklearn.metrics import log_loss, roc_auc_score

from hoofbeat.data.extracts.cohort import read_extracts
from hoofbeat.search.nested import run_search
from hoofbeat.study.schema import parse_study


def hoofbeat(effort, jobs, path, site):
    """The risks that `hoofbeat train` gives an external site. The outer folds play no part in them, and are skipped."""
    extract, outcome = {"path": path, "site_column": "site"}, {"column": "y", "positive": 1}
    study = parse_study({"name": "race", "extracts": [extract], "outcome": outcome, "external": [site]})
    cohort = read_extracts(study)[0]
    external = cohort.take(cohort.positions("external"))
    return external.outcome, run_search(cohort, [], study.search, effort, jobs).model.risk(external.features)


def peer(name, options, path, site):
    table = pd.read_csv(path, dtype={"site": str})
    left_out = table.pop("site") == site
    with TemporaryDirectory() as folder:
        train, test = Path(folder) / "train.csv", Path(folder) / "test.csv"
        table[~left_out].to_csv(train, index=False)
        table[left_out].drop(columns="y").to_csv(test, index=False)
        return table["y"][left_out], peers.run(options, name, train, test)


def mean_over_sites(tool, path):
    scored = [tool(path, site) for site in pd.read_csv(path, dtype={"site": str})["site"].unique()]
    return (
        pd.DataFrame([{"auc": roc_auc_score(*site), "log_loss": log_loss(*site)} for site in scored]).mean().to_dict()
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="+", type=lambda path: Path(path).resolve())
    parser.add_argument("--efforts", nargs="*", default=["standard"])
    parser.add_argument("--jobs", type=int)
    peers.add_options(parser, default=[])
    options = parser.parse_args()
    tables = {path.name.partition(".")[0]: path for path in options.tables}
    recorded = pd.read_csv(Path(__file__).with_suffix(".csv"), index_col=["peer", "table"]).to_dict("index")
    results = {(f"{name} (recorded)", table): row for (name, table), row in recorded.items() if table in tables}
    tools = {f"hoofbeat {effort}": partial(hoofbeat, effort, options.jobs) for effort in options.efforts}
    tools |= {name: partial(peer, name, options) for name in options.peers}
    for table, path in tables.items():
        for name, tool in tools.items():
            results[name, table] = mean_over_sites(tool, path)
            print(name, table, results[name, table], flush=True)
    print_tables(results)
