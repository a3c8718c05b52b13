"""Random draws that depend on a person's ID and on no one else's, so that they hold when the next extract comes."""

from zlib import crc32

import numpy as np

from hoofbeat.data.patients import drawn_by_lot
from hoofbeat.data.records.loading.records import Records

_OWNER = "coalesce(owner, patient)"
_IDS_AT_ONCE = 250_000


def tickets(records: Records, purpose: str, by_owner: bool = False) -> np.ndarray:
    """A 64-bit number for each person. With `by_owner`, the stays of one person share theirs."""
    query = f"SELECT person, md5_number_lower({_OWNER if by_owner else 'patient'}) AS digest FROM people"
    found, digests = records.database.execute(query).fetchnumpy(), np.empty(len(records.people), dtype=np.uint64)
    digests[found["person"]] = found["digest"]
    return scrambled(digests, crc32(f"{records.study.search.seed} {purpose}".encode()))


def scrambled(numbers: np.ndarray, salt: int | np.ndarray) -> np.ndarray:
    """Other numbers, as good as independent for each salt. This is the finaliser of SplitMix64 (Steele 2014)."""
    mixed = numbers + np.asarray(salt, dtype=np.uint64).reshape(-1) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return mixed


def uniform(numbers: np.ndarray) -> np.ndarray:
    """From 0 to just under 1."""
    return (numbers >> np.uint64(11)) / 2.0**53


def kept_for_gate(records: Records) -> np.ndarray:
    """Whether each person is at one of the gate's sites, or is among the development sites' `gate.fraction`."""
    study, site = records.study, records.people.site
    chosen = np.zeros(len(site), dtype=bool)
    if study.gate.fraction:
        reader = records.database.execute(f"SELECT person, {_OWNER} AS id FROM people").to_arrow_reader(_IDS_AT_ONCE)
        for batch in reader:
            lots = drawn_by_lot(batch["id"].to_pandas(), study.gate.fraction, study.name)
            chosen[batch["person"].to_numpy()] = lots
    return (chosen | site.isin(study.gate.sites)) & ~site.isin(study.external)


def with_other_stays(records: Records, chosen: np.ndarray) -> np.ndarray:
    """The mask, widened to every stay of the persons whom it holds."""
    owners = tickets(records, "stays", by_owner=True)
    return np.isin(owners, owners[chosen])
