# Acute kidney failure diagnosed within 90 days, from what was known 24 hours into a first encounter.
# The data are the MIMIC-IV Clinical Database Demo on FHIR 2.1.0, published at physionet.org/content/mimic-iv-fhir-demo.
# Put its NDJSON files, as they are, in examples/data/mimic-iv-fhir-demo/.
# With 100 patients, this is for `hoofbeat check --out`.
name: mimic_fhir
fhir:
  path: data/mimic-iv-fhir-demo
  sources:
    Encounter: {features: []}
    Condition: {}                     # ICD-9 and ICD-10, each dated by the end of its encounter
    Observation: {window: 7d}
    MedicationRequest: {window: 7d}
    Procedure: {window: 7d}
cases: {of: {Condition: ["N17*", "584*"]}, label: acute kidney failure}
index: {first: {Encounter: ["*"]}, landmark: 24h}
horizon: 90d
