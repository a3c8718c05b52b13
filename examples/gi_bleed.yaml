# Gastrointestinal bleeding in OMOP tables: cases with matched controls, and the claims recipe.
# The data are OHDSI's simulated "GiBleed" set, published at github.com/OHDSI/EunomiaDatasets.
# Put its tables in examples/data/eunomia-gibleed/.
name: gi_bleed
omop:
  path: data/eunomia-gibleed
  sources:
    condition_occurrence: {}          # no window: any time before
    drug_exposure: {window: 2y}
    procedure_occurrence: {window: 2y}
cases: {of: {condition_occurrence: [192671]}, label: gastrointestinal bleeding}   # the code and its descendants
controls: {per_case: 4, match: {sex: exact, birth: 2y}}
min_history: 1y
horizon: 1y                           # `predict --as-of` gives the risk of a bleed within a year
recipe: claims
