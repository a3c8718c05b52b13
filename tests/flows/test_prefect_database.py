from hoofbeat.flows.prefect_database import DATABASE
from hoofbeat.flows.server import Server
from tests.flows.make_prefect_dump import dump, dump_after_all_migrations


def in_any_order(lines):
    """Migrations list a table's constraints in no fixed order. A running server adds settings of its own."""
    return sorted(line.rstrip(",") for line in lines if 'INTO "configuration"' not in line)


def test_a_new_database_is_what_prefects_own_migrations_make(tmp_path, monkeypatch):
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path))
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    (tmp_path / f"{DATABASE}.draft").write_text("what a kill left")
    with Server() as server:
        assert server.url
    assert in_any_order(dump(tmp_path)) == in_any_order(dump_after_all_migrations())
