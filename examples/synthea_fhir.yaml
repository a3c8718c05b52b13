# Viral sinusitis or pharyngitis within four years, in a FHIR bulk export of nine simulated patients.
# The data were made with Synthea, and are published among the test resources of github.com/aehrc/pathling.
# Put the NDJSON files in examples/data/synthea-fhir/. They are only enough for `hoofbeat check --out`.
name: synthea_fhir
fhir:
  path: data/synthea-fhir
  sources:
    Condition: {system: snomed}
    Observation: {window: 3y}
cases: {of: {Condition: [444814009, 195662009]}, label: viral sinusitis or pharyngitis}
index: 2010-06-01
horizon: 4y
folds: 3                              # there are three cases
