from hoofbeat.cohort import Note
from hoofbeat.notes import grouped


def test_one_cause_gives_one_message():
    notes = [
        Note("Impossible (above 400 mmHg), so left missing.", "warning", "north", "sbp", 1, "row 7"),
        Note("Add `variables: {a: {type: number}}`.", "warning", variable="a"),
        Note("Impossible (below 20 cm), so left missing.", "warning", "north", "height", 9, "rows 2, 3 and others"),
        Note("Add `variables: {b: {type: number}}`.", "warning", variable="b"),
        *(Note("Missing in every row.", "warning", site, "crp", 30) for site in ("north", "east")),
        Note("Missing in every row.", "info", "west", "crp", 5),
    ]
    assert [(note.site, note.variable, note.text) for note in grouped(notes)] == [
        ("north", None, "Impossible, so left missing. In sbp (row 7), height (9 rows)."),
        (None, None, "Add `variables: {NAME: {type: number}}`. In a, b."),
        (None, "crp", "Missing in every row. At north (30 rows), east (30 rows)."),
        ("west", "crp", "Missing in every row."),
    ]
