"""Runs every benchmark of docs/benchmarks.md, or the named ones. All of them take over two hours on two cores.

    python benchmarks/run.py [NAME...] [--data FOLDER]

FOLDER is laid out like examples/data, which is the default. The tables of the races against peers are in its
`benchmark` and `between-hospitals`.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from timing import EXAMPLES


def benchmarks(data):
    return {
        "accuracy": ["accuracy.py", *sorted((data / "benchmark").glob("*.csv*"))],
        "between-hospitals": ["between_hospitals.py", *sorted((data / "between-hospitals").glob("*.csv*"))],
        "points": ["points.py", *sorted((data / "benchmark").glob("*.csv*"))],
        "recalibration": ["recalibration.py", *sorted((data / "between-hospitals").glob("*.csv*"))],
        "referral-centre": ["referral_centre.py"],
        "external": ["external.py", "--data", data],
        "papers-speed": ["papers_search.py", "speed"],
        "papers-auc": ["papers_search.py", "auc"],
        "hand-written": ["hand_written.py", data / "benchmark"],
        "scale": ["scale.py", "--data", data],
        "recipes": ["recipes.py", "times", "--data", data],
        "commands": ["commands.py"],
        "growth": ["growth.py"],
        "start-up": ["start_up.py"],
        "serving": ["serving.py"],
        "intake": ["intake.py"],
        "matching": ["matching.py", data],
        "records": ["records.py"],
        "screening": ["screening.py", "--data", data],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help=", ".join(benchmarks(EXAMPLES)))
    parser.add_argument("--data", type=Path, default=EXAMPLES / "data")
    options = parser.parse_args()
    known, failed = benchmarks(options.data), []
    if unknown := set(options.names) - set(known):
        parser.error(f"there is no benchmark {unknown.pop()!r}")
    for name in options.names or known:
        script, *arguments = known[name]
        print(f"\n## {name}\n", flush=True)
        if subprocess.run([sys.executable, Path(__file__).with_name(script), *arguments], check=False).returncode:
            failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
