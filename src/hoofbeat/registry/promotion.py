"""Moves the champion's alias: forward through the gate, and back again."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING

from hoofbeat.errors import InputError
from hoofbeat.registry import store
from hoofbeat.registry.decisions import Decision, record
from hoofbeat.registry.versions import Which, aliases, all_versions, listing, resolve_version

if TYPE_CHECKING:
    from hoofbeat.cohort import Cohort
    from hoofbeat.study.schema import Study

_EARLIER = "earlier_champions"
_LONGEST_REASON = 1000


def promote(study: "Study", cohort: "Cohort", which: Which = "challenger", override: str | None = None) -> Decision:
    """Makes the version the champion if it passes the gate, or if `override` gives a reason to all the same."""
    from hoofbeat.registry.evidence import gather_evidence
    from hoofbeat.registry.fingerprints import data_fingerprint

    with store.workspace_lock():
        version, champion = resolve_version(study.name, which), aliases(study.name).get("champion")
        evidence = gather_evidence(study, cohort, version, champion)
        passed = all(check.passed for check in evidence.checks)
        decision = Decision(
            "promoted" if passed else "overridden" if override else "refused",
            version,
            champion,
            reason=override or "",
            basis=evidence.basis,
            checks=[asdict(check) | {"found": check.found[:_LONGEST_REASON]} for check in evidence.checks],
            external_sites=list(evidence.external_sites),
            data=data_fingerprint(cohort),
        )
        record(study.name, decision)
        if decision.action != "refused":
            _set_earlier_champions(
                study.name, _earlier_champions(study.name, champion) + ([champion] if champion else [])
            )
            _set_champion(study.name, version)
    listing(study.name)
    return decision


def roll_back(name: str, reason: str = "") -> tuple[int, int | None]:
    """Undoes the latest promotion. Returns the version that was the champion, and the one that now is, if any."""
    resolve_version(name, "champion")  # refuses before the lock makes a store
    with store.workspace_lock():
        champion = resolve_version(name, "champion")
        earlier = _earlier_champions(name, champion)
        restored = earlier.pop() if earlier else None
        record(name, Decision("rolled back", champion, champion, reason))
        if restored:
            record(name, Decision("restored", restored, champion, reason))
        _set_champion(name, restored)
        _set_earlier_champions(name, earlier)
    listing(name)
    return champion, restored


def checked_reason(reason: str) -> str:
    if not 0 < len(reason.strip()) <= _LONGEST_REASON:
        raise InputError(
            f"Give the reason in words, in up to {_LONGEST_REASON:,} characters. It is kept on the version."
        )
    return reason.strip()


def _earlier_champions(name: str, champion: int | None) -> list[int]:
    """Oldest first, without those that have been deleted.

    The list grows before the alias moves and shrinks after it, so a command that is stopped between the two leaves
    the champion itself at its end, and loses none.
    """
    listed = json.loads(store.open_client().get_registered_model(name).tags.get(_EARLIER, "[]"))
    present = {int(version.version) for version in all_versions(name)}
    earlier = [number for number in listed if number in present]
    while earlier and earlier[-1] == champion:
        earlier.pop()
    return earlier


def _set_earlier_champions(name: str, earlier: list[int]) -> None:
    store.open_client().set_registered_model_tag(name, _EARLIER, json.dumps(earlier[-500:]))  # a tag's size is limited


def _set_champion(name: str, version: int | None) -> None:
    client = store.open_client()
    if version is None:
        client.delete_registered_model_alias(name, "champion")
    else:
        client.set_registered_model_alias(name, "champion", str(version))
