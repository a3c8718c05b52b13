import itertools
import os
import stat

import pytest

from hoofbeat.errors import InputError
from hoofbeat.flows.interruptions.attempt import new_attempt, settle_abandoned_attempts
from tests.flows.studies import files_in


@pytest.fixture(autouse=True)
def _workspace_elsewhere(tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path_factory.mktemp("workspace"))


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def run(out, files):
    with new_attempt("trial", out) as attempt:
        write(attempt.draft, files)
        attempt.commit(None)


def texts(out):
    return {name.as_posix(): data.decode() for name, data in files_in(out).items() if not name.name.startswith(".")}


def test_a_run_replaces_the_last_runs_files_and_keeps_the_users(tmp_path):
    own = {"notes.txt": "mine", "figures/mine.png": "mine", "patients/consent.csv": "mine"}
    write(tmp_path, own)
    run(tmp_path, {"report.html": "1", "figures/old.svg": "1", "patients/old.csv": "1"})
    run(tmp_path, {"report.html": "2", "figures/new.svg": "2"})
    assert texts(tmp_path) == own | {"report.html": "2", "figures/new.svg": "2"}


def test_a_users_file_with_a_results_name_is_kept_beside_it(tmp_path):
    write(tmp_path, {"tables/cohort.csv": "mine", "tables/cohort.kept-1.csv": "mine too"})
    for text in "12":
        run(tmp_path, {"tables/cohort.csv": text})
    kept = {"tables/cohort.kept-1.csv": "mine too", "tables/cohort.kept-2.csv": "mine"}
    assert texts(tmp_path) == kept | {"tables/cohort.csv": "2"}


def test_a_users_file_with_a_folders_name_is_kept_beside_it(tmp_path):
    write(tmp_path, {"figures": "mine"})
    run(tmp_path, {"figures/roc.svg": "1"})
    assert texts(tmp_path) == {"figures.kept-1": "mine", "figures/roc.svg": "1"}


def test_stopped_at_any_step_it_never_mixes_two_runs_and_the_next_command_leaves_one_whole(tmp_path, monkeypatch):
    shared = ["summary.json", "report.html", "tables/a.csv", "patients/risks.csv"]
    old, new = dict.fromkeys([*shared, "old.svg"], "1"), dict.fromkeys([*shared, "new.svg"], "2")

    def dying_after(steps, change):
        def changed(*arguments, **keywords):
            if next(steps) <= 0:
                raise SystemExit
            return change(*arguments, **keywords)

        return changed

    ends = []
    for allowed in itertools.count():
        out = tmp_path / str(allowed)
        run(out, old)
        with monkeypatch.context() as patch:
            steps = itertools.count(allowed, -1)
            for name in ("rename", "replace", "unlink"):
                patch.setattr(os, name, dying_after(steps, getattr(os, name)))
            try:
                run(out, new)
                break
            except SystemExit:
                pass
        meanwhile = {name: text for name, text in texts(out).items() if ".draft" not in name}
        assert len(set(meanwhile.values())) <= 1
        assert "summary.json" not in meanwhile or meanwhile in (old, new)
        settle_abandoned_attempts()
        ends.append(texts(out))
    assert ends == [old] * ends.count(old) + [new] * ends.count(new)
    assert ends.count(old) > 1 < ends.count(new)


def test_a_run_that_fails_changes_nothing(tmp_path):
    run(tmp_path, {"report.html": "1"})
    before = files_in(tmp_path)

    def fail_half_way():
        with new_attempt("trial", tmp_path) as attempt:
            write(attempt.draft, {"report.html": "2"})
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail_half_way()
    assert files_in(tmp_path) == before


def test_only_its_owner_can_open_the_patients_folder(tmp_path):
    run(tmp_path / "new" / "out", {"patients/risks.csv": "1"})
    assert stat.S_IMODE((tmp_path / "new" / "out" / "patients").stat().st_mode) == 0o700


def test_a_file_is_refused_as_the_folder(tmp_path):
    write(tmp_path, {"data.csv": "mine"})
    with pytest.raises(InputError, match="Cannot write results"):
        run(tmp_path / "data.csv", {})
    assert texts(tmp_path) == {"data.csv": "mine"}
