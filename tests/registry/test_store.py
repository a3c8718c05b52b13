import pytest
from sqlalchemy import Engine, event

from hoofbeat.registry import store


def test_a_store_whose_making_was_interrupted_is_made_again(tmp_path, monkeypatch):
    def interrupt(connection, cursor, statement, *others):
        if statement.startswith("UPDATE alembic_version"):
            raise KeyboardInterrupt

    monkeypatch.chdir(tmp_path)
    event.listen(Engine, "before_cursor_execute", interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            store.open_client()
    finally:
        event.remove(Engine, "before_cursor_execute", interrupt)
    assert not store.exists()
    assert store.open_client().search_registered_models() == []
