"""The default recipe beside AutoGluon, CatBoost and FLAML, on the same tables and folds.

    python benchmarks/accuracy.py TABLE.csv... [--efforts standard] [--peers autogluon-best catboost]

A table has numbers, the outcome `y` and the outer `fold`. Hoofbeat's time is the whole `train` command's.
"""

import argparse
from pathlib import Path

import pandas as pd
import peers
from timing import train


def hoofbeat(table, effort):
    study = {"name": "race", "extracts": [{"path": table}], "outcome": {"column": "y", "positive": 1}, "folds": "fold"}
    cost, summary = train(study, "--effort", effort)
    return {"auc": summary["cv"]["auc"], "log_loss": summary["cv"]["log_loss"]} | cost


def print_tables(results):
    """One table a measure, from each tool's measures on each table."""
    for measure, values in pd.DataFrame(results).iterrows():
        by_table = values.dropna().unstack()
        print(f"\n{measure}\n{by_table.assign(mean=by_table.mean(axis=1)).round(4).to_string()}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="+", type=lambda path: Path(path).resolve())
    parser.add_argument("--efforts", nargs="*", default=["standard"])
    peers.add_options(parser, default=list(peers.PEERS))
    options, results = parser.parse_args(), {}
    for table in options.tables:
        for tool in (*options.efforts, *options.peers):
            is_peer = tool in options.peers
            key = (tool if is_peer else f"hoofbeat {tool}", table.name.partition(".")[0])
            results[key] = peers.run(options, tool, table) if is_peer else hoofbeat(table, tool)
            print(*key, results[key], flush=True)
    print_tables(results)
