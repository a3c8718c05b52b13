"""One clear error for the many ways in which an MLflow store can fail in the middle of a command."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_REMEDIES = {  # by SQLite's words
    "malformed|not a database": "Restore mlruns/mlflow.db from a backup, or move mlruns/ aside and train again.",
    "disk is full|I/O error|readonly": "Free some disk space, check that you may write to mlruns/, and run this again.",
}


class StoreFailed(OSError):
    """Its text is safe to show and to store."""


@contextmanager
def store_failures() -> Iterator[None]:
    """Raises `StoreFailed` in place of what MLflow and its drivers raise."""
    try:
        yield
    except _mlflow_errors() as error:
        if interruption := _interruption_behind(error):
            raise interruption from None
        if not os.environ.get("MLFLOW_TRACKING_URI"):
            cause = str(error).partition("\n")[0].rstrip(".")
            remedy = next((remedy for sign, remedy in _REMEDIES.items() if re.search(sign, cause)), "")
            raise StoreFailed(f"The MLflow store in mlruns/ failed: {cause}. {remedy}".strip()) from None
        # MLflow's text repeats the address, which may hold a password.
        kind = getattr(error, "error_code", type(error).__name__)
        raise StoreFailed(
            f"The MLflow store that MLFLOW_TRACKING_URI names failed or stopped answering ({kind})."
            " Check that it is running, and run the command again."
        ) from None


def _interruption_behind(error: BaseException | None) -> BaseException | None:
    """Ctrl-C or SIGTERM in the middle of a transaction can make the database's clean-up fail in turn."""
    while isinstance(error, Exception):
        error = error.__context__
    return error if isinstance(error, KeyboardInterrupt | SystemExit) else None


def _mlflow_errors() -> tuple[type[Exception], ...]:
    if "mlflow" not in sys.modules:  # so it raised nothing, and it takes seconds to load
        return ()
    from mlflow.exceptions import MlflowException
    from requests import RequestException
    from sqlalchemy.exc import SQLAlchemyError

    return MlflowException, RequestException, SQLAlchemyError
