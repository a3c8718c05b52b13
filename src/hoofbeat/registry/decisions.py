"""The record of promotions, refusals and rollbacks, kept as tags on the versions that they concern."""

import getpass
import json
import os
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from hoofbeat.registry import store
from hoofbeat.registry.versions import all_versions

_PREFIX = "decision."


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"user {os.getuid()}"


@dataclass(frozen=True)
class Decision:
    action: Literal["promoted", "overridden", "refused", "rolled back", "restored"]
    version: int
    champion_before: int | None
    reason: str = ""
    basis: str = ""
    checks: list[dict[str, Any]] = field(default_factory=list)
    external_sites: list[str] = field(default_factory=list)
    data: str = ""
    """The fingerprint of the data that it was judged on."""
    by: str = field(default_factory=_user)
    time: str = field(default_factory=_now)


def record(name: str, decision: Decision) -> None:
    key = _PREFIX + decision.time.removesuffix("+00:00").replace(":", "-")
    store.open_client().set_model_version_tag(name, str(decision.version), key, json.dumps(asdict(decision)))


def decisions_on(version: Any) -> list[Decision]:
    """Those recorded on one of MLflow's model versions, oldest first."""
    return [Decision(**json.loads(text)) for key, text in sorted(version.tags.items()) if key.startswith(_PREFIX)]


def sites_used(name: str) -> set[str]:
    """The external sites that have been used to judge any version."""
    made = [decision for version in all_versions(name) for decision in decisions_on(version)]
    return {site for decision in made for site in decision.external_sites}
