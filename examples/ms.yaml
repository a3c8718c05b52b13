# The ms recipe on its own study's data: which of 273 patients with a clinically isolated syndrome convert to multiple
# sclerosis? The data are Pineda and Flores Rivera's (2023), at doi:10.17632/8wk5hjx7x2.1. The CSV is in the data folder
# of github.com/luumsk/CIStoCDMS. Put it in examples/data/cis-ms-mexico/.
name: ms
extracts:
  - path: data/cis-ms-mexico/conversion_predictors_of_clinically_isolated_syndrome_to_multiple_sclerosis.csv
    site: mexico
outcome: {column: group, positive: [1], negative: [2], label: conversion to multiple sclerosis}
# Each gives the outcome away: EDSS is recorded only for those who converted, and the numbered rows are sorted.
ignore: [Initial_EDSS, Final_EDSS, "Unnamed: 0"]
variables:
  Initial_Symptom:
    type: category
    words: {1: Visual, 2: Sensory, 3: Motor, 4: Other, 5: Visual and sensory, 6: Visual and motor, 7: Visual and other,
            8: Sensory and motor, 9: Sensory and other, 10: Motor and other, 11: "Visual, sensory and motor",
            12: "Visual, sensory and other", 13: "Visual, motor and other", 14: "Sensory, motor and other", 15: All four}
  Gender: {words: {1: Male, 2: Female}}
  Breastfeeding: {words: {1: "Yes", 2: "No", 3: Not recorded}}
  Varicella: {words: {1: Positive, 2: Negative, 3: Not recorded}}
  Mono_or_Polysymptomatic: {words: {1: Monosymptomatic, 2: Polysymptomatic, 3: Not recorded}}
  Oligoclonal_Bands: {words: {0: Negative, 1: Positive, 2: Not recorded}}
  LLSSEP: &result {words: {0: Negative, 1: Positive}}
  ULSSEP: *result
  VEP: *result
  BAEP: *result
  Periventricular_MRI: *result
  Cortical_MRI: *result
  Infratentorial_MRI: *result
  Spinal_Cord_MRI: *result
recipe: ms
