# Death within two years in seriously ill adults. Survivors were followed for one to five years, so some are lost
# before the horizon, and the others are weighted to stand for them.
#
# The data are SUPPORT2 (Knaus and others, Annals of Internal Medicine 1995;122:191-203), from Vanderbilt University's
# Department of Biostatistics, https://hbiostat.org/data. Put support2.csv.gz in examples/data/support2/.
name: support2
extracts:
  - {path: data/support2/support2.csv.gz, site: support}
outcome: {column: death, time: d.time, horizon: 730, label: death within two years} # d.time is in days
# Only what was known on the study's third day. The file also has what the stay cost and how it ended.
predictors: [age, sex, dzgroup, num.co, ca, diabetes, dementia, scoma, hday, adlsc, meanbp, hrt, resp, temp, wblc, pafi,
             alb, bili, crea, sod, ph]
variables:
  age: {label: Age, unit: years}
  dzgroup: {label: Disease group}
  num.co: {label: Comorbidities}
  ca: {analyte: none, label: Cancer}
  diabetes: {label: Diabetes, words: &no_yes {0: "No", 1: "Yes"}}
  dementia: {label: Dementia, words: *no_yes}
  scoma: {label: Coma score}
  hday: {label: Day in hospital at entry}
  adlsc: {label: Dependence in daily living}
  meanbp: {label: Mean blood pressure}
  hrt: {label: Heart rate}
  resp: {label: Respiratory rate}
  temp: {label: Temperature, unit: °C}
  wblc: {label: White cells, analyte: white blood cells, unit: 10^9/L}
  pafi: {label: PaO2/FiO2}
  alb: {label: Albumin, unit: g/dL}
  bili: {label: Bilirubin, unit: mg/dL}
  crea: {label: Creatinine, unit: mg/dL}
  sod: {label: Sodium, analyte: sodium, unit: mmol/L}
  ph: {label: Arterial pH}
subgroups: [sex, dzclass]
