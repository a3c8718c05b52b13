import pytest

from hoofbeat.empty_databases import make_tables
from tests.empty_databases import MIGRATE, migrated, statements


def parts(database):
    """SQLAlchemy lists a table's constraints in no fixed order."""
    return sorted(sorted(line.strip(" \t,") for line in text.splitlines()) for text in statements(database))


@pytest.mark.parametrize("library", MIGRATE)
def test_the_script_makes_what_the_librarys_migrations_make(library, tmp_path):
    make_tables(library, tmp_path / "quick.db")
    assert parts(tmp_path / "quick.db") == parts(migrated(library, tmp_path))
