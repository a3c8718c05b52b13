"""Diagnostic risk models from hospitals' extracts, validated at the next hospital."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hoofbeat.errors import InputError
from hoofbeat.telemetry import switch_off_telemetry

switch_off_telemetry()

if TYPE_CHECKING:
    from hoofbeat.flows.checking import check
    from hoofbeat.flows.exporting import export
    from hoofbeat.flows.loading import load_model
    from hoofbeat.flows.planning import size
    from hoofbeat.flows.pooling import pool
    from hoofbeat.flows.recalibrating import recalibrate
    from hoofbeat.flows.training import train
    from hoofbeat.flows.validating import validate
    from hoofbeat.search.estimator import NestedSearch

__all__ = [
    "InputError",
    "NestedSearch",
    "check",
    "export",
    "load_model",
    "pool",
    "recalibrate",
    "size",
    "train",
    "validate",
]

# Loaded on first use, so that `hoofbeat --help` does not wait for the libraries behind them.
_HOMES = {
    "check": "hoofbeat.flows.checking",
    "export": "hoofbeat.flows.exporting",
    "load_model": "hoofbeat.flows.loading",
    "pool": "hoofbeat.flows.pooling",
    "recalibrate": "hoofbeat.flows.recalibrating",
    "size": "hoofbeat.flows.planning",
    "train": "hoofbeat.flows.training",
    "validate": "hoofbeat.flows.validating",
    "NestedSearch": "hoofbeat.search.estimator",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hoofbeat' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
