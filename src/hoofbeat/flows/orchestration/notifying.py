"""Tells people of a scheduled run that needs them, through a notification block that is saved on the Prefect server.

The block keeps its address and its token. Hoofbeat knows only its name.
"""

import re
from importlib import import_module

from prefect.blocks.abstract import NotificationBlock
from prefect.blocks.core import Block

from hoofbeat.errors import InputError

_BLOCK_NAME = re.compile(r"[a-z0-9-]+/[a-z0-9-]+")


def load_block(name: str) -> NotificationBlock:
    if not _BLOCK_NAME.fullmatch(name):  # it may be a webhook's secret address, so it is not repeated
        raise InputError("--notify takes a Prefect block's type and name, such as slack-webhook/on-call.")
    import_module("prefect.blocks.notifications")  # Prefect can load only the types of block that are imported
    try:
        block = Block.load(name)
    except (ValueError, KeyError):
        raise InputError(f"The Prefect server has no block {name} that can be loaded here. Save it first.") from None
    if not isinstance(block, NotificationBlock):
        raise InputError(f"The block {name} cannot send a notification. Name one that can, such as a slack-webhook.")
    return block


def send(name: str, subject: str, body: str) -> str | None:
    """Returns why it could not be sent, if so."""
    try:
        block = load_block(name)
        with block.raise_on_failure():
            block.notify(body, subject)  # type: ignore[unused-coroutine]  # it waits, outside an event loop
    except InputError as error:
        return str(error)
    except Exception as error:  # noqa: BLE001 (its text may hold the webhook's address)
        return f"Sending through {name} failed ({type(error).__name__})."
    return None
