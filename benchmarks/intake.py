"""Times `hoofbeat check` beside `pandas.read_csv` on simulated extracts.

    python benchmarks/intake.py [ROWS]

Start-up is what each takes on 200 rows.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from timing import HOOFBEAT, measure

LABS = {"creatinine (mg/dL)": 1.0, "glucose": 100, "sodium": 140, "CRP": 8, "haemoglobin": 13, "platelets": 250}
CHECK = [*HOOFBEAT, "check", "study.yaml"]
READ = [sys.executable, "-W", "ignore", "-c", "import pandas; pandas.read_csv('extract.csv')"]
STUDY = "name: speed\nextracts: [{path: extract.csv, site_column: site}]\noutcome: y\npatient: id\n"


def simulate(rows: int, columns: int) -> pd.DataFrame:
    """Two sites, with known analytes, censored results, categories, flags and gaps."""
    rng = np.random.default_rng(0)
    table = {"id": [f"P{row:07d}" for row in range(rows)], "site": rng.choice(["north", "south"], rows)}
    table["y"] = rng.integers(0, 2, rows)
    for name, typical in LABS.items():
        table[name] = (typical * rng.lognormal(0, 0.05, rows)).round(2)
    table["troponin I"] = np.where(rng.random(rows) < 0.2, "<0.01", rng.lognormal(-2, 1, rows).round(2).astype(str))
    for index in range(columns - len(table)):
        if index % 10 == 0:
            table[f"group_{index}"] = rng.choice(["never", "former", "current", "?"], rows)
        elif index % 10 < 4:
            table[f"flag_{index}"] = rng.integers(0, 2, rows)
        else:
            table[f"lab_{index}"] = np.where(rng.random(rows) < 0.15, np.nan, rng.lognormal(3, 0.5, rows).round(2))
    return pd.DataFrame(table)


def costs(rows: int, columns: int) -> tuple[dict, dict]:
    with TemporaryDirectory() as folder:
        simulate(rows, columns).to_csv(Path(folder) / "extract.csv", index=False)
        (Path(folder) / "study.yaml").write_text(STUDY)
        return measure(CHECK, folder), measure(READ, folder)


if __name__ == "__main__":
    most = int(sys.argv[1]) if sys.argv[1:] else 200_000
    cpu = {}
    print("| Table | check: s | CPU s | MB | read_csv: s | CPU s | MB |\n|---|--:|--:|--:|--:|--:|--:|")
    for rows, columns in [(200, 123), (most // 10, 123), (most, 123), (200, 1186)]:
        both = costs(rows, columns)
        cpu[rows, columns] = np.array([cost["cpu_seconds"] for cost in both])
        cells = ("{seconds:.1f} | {cpu_seconds:.1f} | {peak_mb:,.0f}".format(**cost) for cost in both)
        print(f"| {rows:,} x {columns:,} | {' | '.join(cells)} |", flush=True)
    check, read = cpu[most, 123] - cpu[200, 123]
    print(f"Less start-up, {most:,} rows take {check / read:.1f} times the CPU of read_csv.")
