# Sepsis after the first day in intensive care, from the hourly records of that day. Hospital B is external.
# The data are the PhysioNet/CinC Challenge 2019 training sets (Reyna and others 2020, doi:10.13026/v64v-d857).
# Join each hospital's files into one table with a patient_id column, in examples/data/physionet2019-sepsis/.
name: sepsis_landmark
elapsed: {unit: hours, first: 1}      # there are no dates: ICULOS counts each patient's hours from 1
people:
  path: &hourly [data/physionet2019-sepsis/hourly_A.csv.gz, data/physionet2019-sepsis/hourly_B.csv.gz]
  sites: [A, B]
  patient: patient_id
  age: Age
  sex: Gender
  end: ICULOS                         # the last of a patient's rows
events:
  hourly:
    path: *hourly
    patient: patient_id
    date: ICULOS
    values: [HR, O2Sat, Temp, SBP, MAP, Resp, FiO2, pH, BUN, Creatinine, Glucose, Lactate, Potassium, Hgb, WBC, Platelets]
    units: {Temp: °C, BUN: mg/dL, Creatinine: mg/dL, Glucose: mg/dL, Lactate: mmol/L, Potassium: mmol/L, Hgb: g/dL}
  label: {path: *hourly, patient: patient_id, date: ICULOS, code: SepsisLabel, features: []}
cases: {of: {label: [1]}, label: sepsis}
index: {landmark: 24h}
horizon: 14d                          # as long as the longest stay
external: [B]
