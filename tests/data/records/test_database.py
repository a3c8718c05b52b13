import signal
import stat
import threading
from pathlib import Path

import pytest

from hoofbeat.data.records.cohort import build_cohort
from hoofbeat.data.records.sql.database import open_database
from hoofbeat.errors import InputError
from tests.data.records.studies import write_study
from tests.data.records.test_cohort import MATCHED, random_population


def test_the_database_is_private_and_goes_even_after_a_refusal_or_a_kill():
    folder = Path("results/test/patients")
    (folder / "records-killed").mkdir(parents=True)
    with open_database(folder):
        with pytest.raises(InputError, match="'nowhere'"):
            build_cohort(write_study(random_population(0), **MATCHED, external="nowhere"))
        (in_use,) = filter(Path.is_dir, folder.iterdir())
        assert stat.S_IMODE(in_use.stat().st_mode) == 0o700
    assert not list(folder.glob("records-*"))


def test_ctrl_c_ends_a_long_query_and_leaves_nothing(workspace):
    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), open_database(workspace) as database:  # noqa: PT012
            threading.Timer(0.2, signal.raise_signal, [signal.SIGUSR1]).start()
            database.execute("SELECT sum(hash(i)) FROM range(20_000_000_000) AS numbers(i)").fetchall()
    finally:
        signal.signal(signal.SIGUSR1, before)
    assert not list(workspace.iterdir())
