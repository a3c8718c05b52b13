"""The default recipe beside AutoGluon, CatBoost and FLAML, on the same tables and folds.

    python benchmarks/accuracy.py TABLE.csv... [--peers autogluon-best catboost] [--peers-python PYTHON]

A table has numbers, the outcome `y` and the outer `fold`. Hoofbeat's time is the whole `train` command's.
The peers run in an environment of their own, which is made in .tools/peers unless one is given.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
from peer import PEERS
from timing import train

HERE = Path(__file__).resolve().parent


def peers_python():
    python = HERE.parent / ".tools" / "peers" / "bin" / "python"
    subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", HERE / "peers.txt"], check=True)
    return python


def hoofbeat(table, effort):
    study = {"name": "race", "extracts": [{"path": table}], "outcome": {"column": "y", "positive": 1}, "folds": "fold"}
    cost, summary = train(study, "--effort", effort)
    return {"auc": summary["cv"]["auc"], "log_loss": summary["cv"]["log_loss"]} | cost


def peer(name, table, python):
    printed = subprocess.run([python, HERE / "peer.py", name, table], check=True, stdout=subprocess.PIPE).stdout
    return json.loads(printed.splitlines()[-1])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--efforts", nargs="*", default=["standard"])
    parser.add_argument("--peers", nargs="*", choices=list(PEERS), default=list(PEERS))
    parser.add_argument("--peers-python")
    options = parser.parse_args()
    python = options.peers and (options.peers_python or peers_python())
    results = {}
    for table in options.tables:
        for tool in (*options.efforts, *options.peers):
            key = (tool if tool in PEERS else f"hoofbeat {tool}", table.name.partition(".")[0])
            results[key] = peer(tool, table.resolve(), python) if tool in PEERS else hoofbeat(table.resolve(), tool)
            print(*key, results[key], flush=True)
    for measure, values in pd.DataFrame(results).iterrows():
        by_table = values.dropna().unstack()
        print(f"\n{measure}\n{by_table.assign(mean=by_table.mean(axis=1)).round(4).to_string()}")
