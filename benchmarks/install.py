"""Installs Hoofbeat outside the checkout, from a wheel and from a git URL, and times it: python benchmarks/install.py

Both hold what is committed. Dependencies are resolved afresh, as for a user, and not taken from the lock.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
UV = shutil.which("uv") or ROOT / ".tools" / "bin" / "uv"


def timed(*command, folder):
    started = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def main():
    print("| Installed from | `--help` s | `demo` s |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        timed("git", "clone", "--quiet", ROOT, "clone", folder=scratch)
        timed(UV, "build", "--quiet", "--wheel", "--out-dir", "wheel", "clone", folder=scratch)
        timed(UV, "venv", "--quiet", "--python", sys.executable, "environment", folder=scratch)
        programs = Path(scratch) / "environment" / "bin"
        install = [UV, "pip", "install", "--quiet", "--compile-bytecode", "--python", programs / "python"]
        sources = {"a wheel": next(Path(scratch).glob("wheel/*.whl")), "a git URL": f"git+{ROOT.as_uri()}"}
        for label, source in sources.items():
            timed(*install, "--reinstall-package", "hoofbeat", source, folder=scratch)
            workspace = tempfile.mkdtemp(dir=scratch)
            seconds = [timed(programs / "hoofbeat", command, folder=workspace) for command in ("--help", "demo")]
            print(f"| {label} | {seconds[0]:.2f} | {seconds[1]:.1f} |", flush=True)


if __name__ == "__main__":
    main()
