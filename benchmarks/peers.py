"""Runs the peers in an environment of their own, which is made in .tools/peers unless one is given."""

import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

from peer import PEERS

HERE = Path(__file__).resolve().parent


def add_options(parser, default):
    parser.add_argument("--peers", nargs="*", choices=list(PEERS), default=default)
    parser.add_argument("--peers-python", default=os.environ.get("PEERS_PYTHON"), help="a Python that has peers.txt")


@cache
def install():
    python = HERE.parent / ".tools" / "peers" / "bin" / "python"
    subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", HERE / "peers.txt"], check=True)
    return python


def run(options, name, *tables):
    command = [options.peers_python or install(), HERE / "peer.py", name, *tables]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])
