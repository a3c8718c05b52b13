"""The drugs of a resource: coded in it, or in a Medication that it contains or refers to. A mixture has several."""

from hoofbeat.data.records.formats.fhir.codings import CONCEPT
from hoofbeat.data.records.formats.fhir.export import REFERENCE, TEXT, Export, referenced_id
from hoofbeat.data.records.sql.database import new_name

_MEDICATION = {
    "id": TEXT,
    "code": CONCEPT,
    "ingredient": [{"itemCodeableConcept": CONCEPT, "itemReference": REFERENCE, "isActive": "BOOLEAN"}],
}
DRUG = {"medicationCodeableConcept": CONCEPT, "medicationReference": REFERENCE, "contained": [_MEDICATION]}
"""What a resource that names a drug has."""


def load_medications(export: Export) -> str:
    """A table of each Medication's `id` and `drugs`: a list of codings for itself, or else one for each ingredient."""
    table, medications = new_name("medications"), export.current("Medication", _MEDICATION)
    export.database.execute(f"""
        CREATE TABLE {table} AS
        WITH medications AS MATERIALIZED (SELECT resource.* FROM {medications}),
        coded AS (SELECT id, min(code.coding) AS coding FROM medications WHERE len(code.coding) > 0 GROUP BY id),
        ingredients AS (SELECT id, unnest(ingredient) AS part FROM medications ANTI JOIN coded USING (id))
        SELECT id, [coding] AS drugs FROM coded
        UNION ALL
        SELECT ingredients.id, list(DISTINCT coalesce(part.itemCodeableConcept.coding, coded.coding))
        FROM ingredients LEFT JOIN coded ON coded.id = {referenced_id("part.itemReference.reference")}
        WHERE part.isActive IS NOT false GROUP BY ALL""")
    return table


def with_drugs(relation: str, medications: str | None) -> str:
    """The relation with a row for each drug, whose codings are in `codings`. A resource with none keeps one row."""
    reference = "resource.medicationReference.reference"
    contained = _contained(reference)
    part = f"coalesce(part.itemCodeableConcept.coding, ({_contained('part.itemReference.reference')}).code.coding)"
    active = f"list_filter(({contained}).ingredient, lambda part: part.isActive IS NOT false)"
    own = f"coalesce(resource.medicationCodeableConcept.coding, ({contained}).code.coding)"
    mixed = [f"nullif(list_transform({active}, lambda part: {part}), [])"]
    if medications:
        relation += f" LEFT JOIN {medications} ON {medications}.id = {referenced_id(reference)}"
        mixed.append("drugs")
    drugs = f"CASE WHEN {own} IS NOT NULL THEN [{own}] ELSE coalesce({', '.join(mixed)}, [NULL]) END"
    return f"(SELECT line, resource, is_replaced, unnest({drugs}) AS codings FROM {relation})"


def _contained(reference: str) -> str:
    return f"list_filter(resource.contained, lambda held: '#' || held.id = {reference})[1]"
