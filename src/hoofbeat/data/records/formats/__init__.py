"""Where people and records lie in plain tables, OMOP and FHIR."""
