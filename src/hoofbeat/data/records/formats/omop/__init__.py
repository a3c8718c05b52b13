"""Tables of the OMOP Common Data Model (5.3 or 5.4), exported as files, as people and records."""
