"""Who may use the calculator: this machine, or whoever has the token."""

import secrets
from collections.abc import Callable
from ipaddress import ip_address
from typing import Annotated

from fastapi import Depends, HTTPException
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from hoofbeat.errors import InputError

TOKEN = "HOOFBEAT_TOKEN"
"""An environment variable and not an option, since other users can read a command line."""
SHORTEST_TOKEN = 16
_MAKE_ONE = f'export {TOKEN}=$(python -c "import secrets; print(secrets.token_urlsafe())")'


def is_loopback(host: str) -> bool:
    """
    >>> [is_loopback(host) for host in ("localhost", "127.0.0.1", "::1", "0.0.0.0", "")]
    [True, True, True, False, False]
    """
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def check_access(host: str, token: str | None) -> None:
    if token is None and not is_loopback(host):
        raise InputError(f"Other machines can reach --host {host}, so it needs a token. Make one with: {_MAKE_ONE}")
    if token is not None and (len(token) < SHORTEST_TOKEN or not token.isascii()):
        raise InputError(f"{TOKEN} must have at least {SHORTEST_TOKEN} ASCII characters. Make one with: {_MAKE_ONE}")


def allowed_hosts(host: str, token: str | None) -> list[str]:
    """Without a token, any web page could reach the API by pointing a name of its own at 127.0.0.1."""
    return ["*"] if token else ["localhost", "127.0.0.1", "[::1]", in_url(host)]


def token_check(token: str) -> Callable[..., None]:
    def check(given: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]) -> None:
        if given is None or not secrets.compare_digest(given.credentials.encode(), token.encode()):
            raise HTTPException(401, "Send the token as `Authorization: Bearer TOKEN`.", {"WWW-Authenticate": "Bearer"})

    return check
