# Acute kidney failure among the discharge diagnoses, from the labs up to 24 hours into a first admission.
# The data are the MIMIC-III Clinical Database Demo 1.4 (Johnson, Pollard and Mark 2019, doi:10.13026/C2HM2Q).
# Put its tables in examples/data/mimic-iii-demo/. With 100 patients, this is for `hoofbeat check --out`.
name: mimic_labs
people: {path: data/mimic-iii-demo/patients.csv, patient: subject_id, birth: dob, sex: gender, death: dod}
events:
  admissions: {path: data/mimic-iii-demo/admissions.csv, patient: subject_id, date: admittime, features: []}
  diagnoses:
    path: data/mimic-iii-demo/diagnoses_icd.csv
    join: {path: data/mimic-iii-demo/admissions.csv, on: hadm_id}   # a diagnosis has no date of its own
    patient: subject_id
    date: dischtime
    code: icd9_code
    system: icd9cm
    features: []
  labs:
    path: data/mimic-iii-demo/labevents.csv.gz
    join: {path: data/mimic-iii-demo/d_labitems.csv, on: itemid}
    patient: subject_id
    date: charttime
    code: loinc_code
    label: label
    value: value
    unit: valueuom
    window: 7d
cases: {of: {diagnoses: ["584*"]}, label: acute kidney failure}
index: {first: {admissions: ["*"]}, landmark: 24h}
horizon: 90d
