# The smfif recipe on routine lab tests and vital signs: who develops sepsis after their first day in intensive care?
#
# The data are the PhysioNet/CinC Challenge 2019's (Reyna and others 2020, doi:10.13026/v64v-d857), reduced to one row
# for each patient who stayed over 24 hours with no positive label by then: `patient_id`, `hospital` (A or B), each
# variable's last value up to hour 24, and `sepsis_after_24h`. Put it in examples/data/physionet2019-sepsis/.
name: smfif
extracts:
  - {path: data/physionet2019-sepsis/landmark24_derived.csv.gz, site_column: hospital}
external: [B]
outcome: {column: sepsis_after_24h, positive: [1], label: sepsis after the first day}
patient: patient_id
variables:
  Gender: {words: {0: Female, 1: Male}}
recipe: smfif
baselines: [Lactate, WBC, Temp]
