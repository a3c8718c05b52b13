"""Seeds that come from what a task is, never from when or where it runs."""

from hashlib import sha256


def seed_for(*identity: object) -> int:
    return int.from_bytes(sha256("\x1f".join(map(str, identity)).encode()).digest()[:4]) >> 1
