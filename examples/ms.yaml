# The ms recipe on its own study's data: which of 273 patients with a clinically isolated syndrome convert to multiple
# sclerosis? The data are Pineda and Flores Rivera's (2023), at doi:10.17632/8wk5hjx7x2.1. The CSV is in the data folder
# of github.com/luumsk/CIStoCDMS. Put it in examples/data/cis-ms-mexico/.
name: ms
extracts:
  - path: data/cis-ms-mexico/conversion_predictors_of_clinically_isolated_syndrome_to_multiple_sclerosis.csv
    site: mexico
outcome: {column: group, positive: [1], negative: [2]}
# Each gives the outcome away: EDSS is recorded only for those who converted, and the numbered rows are sorted.
ignore: [Initial_EDSS, Final_EDSS, "Unnamed: 0"]
variables:
  Initial_Symptom: {type: category}  # fifteen combinations of symptoms
recipe: ms
