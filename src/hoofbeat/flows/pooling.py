"""`hoofbeat.pool`: several results of one model as one report."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from hoofbeat.errors import InputError
from hoofbeat.flows import publishing
from hoofbeat.flows.destinations import other_results_folder
from hoofbeat.report.pooled import gather_pooled
from hoofbeat.validation.site_results import join_results


@dataclass(frozen=True)
class PooledResults:
    """What `hoofbeat.pool` returns. The tables and figures are the report's, under the names of their files."""

    summary: dict[str, Any] = field(repr=False)
    tables: dict[str, pd.DataFrame] = field(repr=False)
    figures: Any = field(repr=False)
    report: Path | None


def pool(
    results: Sequence[str | Path],
    out: str | Path | None = None,
    names: Mapping[str | Path, str] | None = None,
) -> PooledResults:
    """Pools one model's AUC, calibration slope and observed over expected cases across hospitals, by random effects.

    Parameters
    ----------
    results : list of paths
        Folders that `validate` or `train` wrote, or their summary.json files. Nothing else in them is read.
    out : path, optional
        A folder for the report, its figures and tables, and summary.json. Without it, nothing is written.
    names : dict, optional
        For any of `results`, the hospital's name. It replaces the name of a lone external site, and goes before the
        names of several.

    Returns
    -------
    PooledResults
        With `summary`, `tables`, `figures` and `report`.

    Examples
    --------
    >>> hoofbeat.pool(["north", "south", "east"]).summary["all_sites"]["prediction_interval"]  # doctest: +SKIP
    """
    given = [results] if isinstance(results, str | Path) else list(results)
    if not given:
        raise InputError("Name the results to pool: the folders that `validate` or `train` wrote.")
    sources: dict[Path, str] = {}
    for path in given:
        if (file := _summary_file(path)) in sources:
            raise InputError(f"The same site comes twice: {sources[file]} and {path} are one result. Give it once.")
        sources[file] = str(path)
    hospitals = {}
    for path, name in (names or {}).items():
        if _summary_file(path) not in sources or not name.strip():
            raise InputError(f"Cannot name {path} {name!r}: give a name, for one of the results that are pooled.")
        hospitals[sources[_summary_file(path)]] = name.strip()
    joined = join_results({source: _read(file, source) for file, source in sources.items()}, hospitals)
    findings = gather_pooled(joined)
    summary, report = findings.summary(), None
    if out:
        folder = other_results_folder(out)
        with publishing.replacing_results(folder) as draft:
            findings.write(draft)
            publishing.write_summary(summary, draft)
        report = folder / publishing.REPORT
    return PooledResults(summary, findings.tables, findings.figures, report)


def _summary_file(given: str | Path) -> Path:
    path = Path(given).expanduser().resolve()
    return path / publishing.SUMMARY if path.is_dir() else path


def _read(file: Path, source: str) -> Any:
    wanted = "Give the folder that `hoofbeat validate` or `hoofbeat train` wrote, or its summary.json."
    if not file.is_file():
        cause = f"has no {publishing.SUMMARY}" if Path(source).expanduser().is_dir() else "does not exist"
        raise InputError(f"{source} {cause}. {wanted}")
    if file.suffix != ".json":
        raise InputError(f"{source} is no folder of results. {wanted} Unpack an archive first.")
    try:
        summary = json.loads(file.read_bytes())
        json.dumps(summary, ensure_ascii=False).encode()  # JSON can spell halves of characters, which no file can hold
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise InputError(f"The summary.json of {source} is damaged or cut short. Ask for it again.") from None
    return summary
