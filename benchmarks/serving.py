"""How long one API request takes with its explanation, for a narrow, a usual and a very wide model.

    python benchmarks/serving.py [--requests 200] [--inputs 14 70 1186]

It trains the default recipe on 2,000 simulated patients, in a temporary workspace, and times the real server. Beside
each figure stands a floor measured in the same run: a request that does nothing.
"""

import argparse
import re
import subprocess
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import pandas as pd
import psutil
import yaml
from scipy.special import expit
from timing import HOOFBEAT

from hoofbeat.data.source import source_of
from hoofbeat.model.finished import Model
from hoofbeat.registry.tracking import tracked
from hoofbeat.search.nested import run_search
from hoofbeat.study.loading import load_study
from hoofbeat.workspace import expectations_file

LABS = {
    "creatinine": ("umol/L", 80, 0.3),
    "albumin": ("g/L", 40, 0.1),
    "glucose": ("mmol/L", 5.5, 0.2),
    "haemoglobin": ("g/L", 135, 0.1),
    "sodium": ("mmol/L", 140, 0.02),
    "potassium": ("mmol/L", 4.2, 0.1),
    "crp": ("mg/L", 5, 0.8),
    "urea": ("mmol/L", 5, 0.3),
    "cholesterol": ("mmol/L", 5, 0.2),
    "ferritin": ("ug/L", 100, 0.6),
}


def simulate(rows, inputs, seed):
    """Ten labs, four other variables, and diagnosis flags for the rest."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(rows, len(LABS) + 1))
    table = pd.DataFrame({"id": np.arange(rows) + seed * 10**7, "age": (55 + 9 * z[:, -1]).round().astype(int)})
    table["sex"], table["ward"] = rng.choice(["female", "male"], rows), rng.choice(["general", "renal", "icu"], rows)
    table["smoker"] = rng.integers(0, 2, rows)
    for index, (name, (_, usual, spread)) in enumerate(LABS.items()):
        table[name] = np.where(rng.random(rows) < 0.1, np.nan, usual * np.exp(spread * z[:, index])).round(1)
    log_odds = -2 + z[:, 0] - z[:, 1] + 0.5 * z[:, -1] + 0.7 * z[:, 2] * z[:, 6] + (z[:, 3] < -1) + table["smoker"] / 2
    flags = pd.DataFrame(rng.binomial(1, 0.05, (rows, inputs - len(LABS) - 4))).add_prefix("dx")
    return table.join(flags).assign(ill=(rng.random(rows) < expit(log_odds)).astype(int))


def make_champion(inputs):
    simulate(2000, inputs, seed=0).to_csv("simulated.csv", index=False)
    keys = {"name": "simulated", "extracts": ["simulated.csv"], "outcome": "ill", "patient": "id"}
    units = {name: {"unit": unit} for name, (unit, *_) in LABS.items()}
    Path("study.yaml").write_text(yaml.safe_dump(keys | {"variables": units}))
    study = load_study(Path("study.yaml"))
    cohort, rules = source_of(study).cohort(expectations_file(study.name))
    model = Model.build(study, cohort, rules, run_search(cohort, [], study.search))
    with tracked(study.name, {}) as run:
        run.client.set_registered_model_alias(study.name, "champion", str(run.register(model)))


def time_requests(count, inputs):
    patients = simulate(count, inputs, seed=1).drop(columns=["id", "ill"])
    bodies = [{"values": row.dropna().to_dict()} for _, row in patients.iterrows()]
    others = [name for name in patients if name != "age"]
    kinds = {
        "all values": bodies,
        "age alone, with a range": [{"values": {"age": age}, "unknown": others} for age in patients["age"].tolist()],
    }
    command = [HOOFBEAT[0], "-u", *HOOFBEAT[1:], "serve", "study.yaml", "--port", "0"]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            with httpx.Client(base_url=re.search(r"http://\S+", server.stdout.readline())[0], timeout=60) as client:
                floor = [client.get("api/health").elapsed.total_seconds() for _ in bodies]
                print(f"{inputs:,} inputs; a request that does nothing: {1000 * np.median(floor):.1f} ms")
                for kind, sent in kinds.items():
                    before = sum(server.cpu_times()[:2])
                    took = [client.post("api/risk", json=one).raise_for_status().elapsed for one in sent]
                    cpu = 1000 * (sum(server.cpu_times()[:2]) - before) / count
                    median, slow = np.quantile([1000 * one.total_seconds() for one in took], [0.5, 0.95])
                    print(f"  {kind}: median {median:.1f} ms, 95% within {slow:.1f} ms, server's CPU {cpu:.1f} ms")
        finally:
            server.terminate()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--requests", type=int, default=200)
    parser.add_argument("--inputs", type=int, nargs="+", default=[14, 70, 1186])
    options = parser.parse_args()
    for inputs in options.inputs:
        with TemporaryDirectory() as folder, chdir(folder):
            make_champion(inputs)
            time_requests(options.requests, inputs)


if __name__ == "__main__":
    main()
