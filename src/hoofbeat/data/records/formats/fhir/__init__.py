"""A FHIR R4 bulk export (NDJSON) as people and records."""
