"""Times `hoofbeat check` beside `pandas.read_csv` on simulated extracts, each in a process of its own.

Start-up is what each takes on 200 rows. Run it as `python benchmarks/intake.py [ROWS]`.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

LABS = {"creatinine (mg/dL)": 1.0, "glucose": 100, "sodium": 140, "CRP": 8, "haemoglobin": 13, "platelets": 250}
CHECK = [str(Path(sys.executable).with_name("hoofbeat")), "check", "study.yaml"]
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


def measure(command: list[str], folder: Path) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main(rows: int) -> None:
    print(f"{'table':>16} {'check: wall':>12} {'CPU':>6} {'MB':>6} {'read_csv: wall':>15} {'CPU':>6}  less start-up")
    start_up = None
    for shape in [(200, 123), (rows // 10, 123), (rows, 123), (200, 1186)]:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            # In a process of its own, since a child's peak memory starts from its parent's.
            subprocess.run([sys.executable, __file__, *map(str, shape), folder / "extract.csv"], check=True)
            (folder / "study.yaml").write_text(STUDY)
            check, read = measure(CHECK, folder), measure(READ, folder)
        start_up = start_up or (check[1], read[1])
        own, theirs = check[1] - start_up[0], read[1] - start_up[1]
        ratio = f"{own:.1f} / {theirs:.1f} = {own / theirs:.1f} x the CPU" if shape[0] == rows else f"{own:.1f} s"
        size = f"{shape[0]:,} x {shape[1]:,}"
        print(f"{size:>16} {check[0]:12.1f} {check[1]:6.1f} {check[2]:6.0f} {read[0]:15.1f} {read[1]:6.1f}  {ratio}")


if __name__ == "__main__":
    if len(sys.argv) == 4:
        simulate(int(sys.argv[1]), int(sys.argv[2])).to_csv(sys.argv[3], index=False)
    else:
        main(int(sys.argv[1]) if sys.argv[1:] else 200_000)
