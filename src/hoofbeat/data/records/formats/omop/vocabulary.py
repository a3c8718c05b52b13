"""What the vocabulary tables say of concepts: names, codes, descendants and drugs' ingredients."""

from dataclasses import dataclass

from hoofbeat.data.records.formats.omop.folder import Folder, whole_number
from hoofbeat.data.records.sql.database import new_name, one_row
from hoofbeat.data.records.sql.raw_table import RawTable


@dataclass(frozen=True)
class Vocabulary:
    """Names of tables in the database. Each is None where the export has no rows for it."""

    concepts: str | None
    """code (the concept's ID), label, analyte (its code in its own vocabulary), is_unit, is_ucum, is_ingredient."""
    ancestors: str | None
    """ancestor, descendant."""


def load_vocabulary(folder: Folder) -> Vocabulary:
    def concept(raw: RawTable) -> str:
        def is_or_unstated(column: str, value: str) -> str:
            return f"coalesce({raw.get(column).text} = '{value}', true)"

        return (
            f"{whole_number(raw.column('concept_id'))} AS code, {raw.column('concept_name').text} AS label, "
            f"{raw.column('concept_code').text} AS analyte, {is_or_unstated('domain_id', 'Unit')} AS is_unit, "
            f"{is_or_unstated('vocabulary_id', 'UCUM')} AS is_ucum, "
            f"{raw.get('concept_class_id').text} = 'Ingredient' AS is_ingredient"
        )

    ancestors = _load_pairs(
        folder, "concept_ancestor", ancestor="ancestor_concept_id", descendant="descendant_concept_id"
    )
    return Vocabulary(folder.load("concept", concept), ancestors)


def load_ingredients(folder: Folder, vocabulary: Vocabulary) -> str | None:
    """A table of each drug's `code`, and each `ingredient` of it with that one's `label`."""
    concepts, pairs = vocabulary.concepts, []
    if concepts and vocabulary.ancestors:
        pairs.append(
            f"SELECT descendant AS code, ancestor AS ingredient FROM {vocabulary.ancestors} "
            f"WHERE ancestor IN (SELECT code FROM {concepts} WHERE is_ingredient)"
        )
    if strengths := _load_pairs(folder, "drug_strength", code="drug_concept_id", ingredient="ingredient_concept_id"):
        pairs.append(f"FROM {strengths}")
    if not pairs:
        return None
    table, rows, label = new_name("ingredients"), f"({' UNION ALL '.join(pairs)})", "NULL::VARCHAR"
    if concepts:
        rows += f" LEFT JOIN (SELECT code AS ingredient, label FROM {concepts}) USING (ingredient)"
        label = "min(label)"
    folder.database.execute(
        f"CREATE TABLE {table} AS SELECT code, ingredient, {label} AS label FROM {rows} "
        "WHERE ingredient != '0' GROUP BY code, ingredient"
    )
    return table if one_row(folder.database, f"SELECT count(*) FROM {table}")[0] else None


def _load_pairs(folder: Folder, table: str, **columns: str) -> str | None:
    return folder.load(
        table, lambda raw: ", ".join(f"{whole_number(raw.column(name))} AS {alias}" for alias, name in columns.items())
    )
