# Coronary artery disease at four hospitals: developed on two, validated at the other two.
#
# The data is "Heart Disease" in the UCI Machine Learning Repository, https://archive.ics.uci.edu/dataset/45, by
# Andras Janosi, William Steinbrunn, Matthias Pfisterer and Robert Detrano (1988).
# Unpack its four processed.*.data files into examples/data/uci-heart/.
name: heart
extracts:
  - path: data/uci-heart/processed.cleveland.data
    site: cleveland
    header: &columns [age, sex, cp, trestbps, chol, fbs, restecg, thalach, exang, oldpeak, slope, ca, thal, num]
  - {path: data/uci-heart/processed.hungarian.data, site: hungary, header: *columns}
  - {path: data/uci-heart/processed.switzerland.data, site: switzerland, header: *columns}
  - {path: data/uci-heart/processed.va.data, site: va, header: *columns}
external: [switzerland, va]
outcome:
  column: num
  positive: [1, 2, 3, 4] # 0 is no narrowing of over 50% on angiography
  label: coronary artery disease
variables:
  age: {unit: years, label: Age}
  sex: {label: Sex, words: {0: Female, 1: Male}}
  cp:
    type: category
    label: Type of chest pain
    words: {1: Typical angina, 2: Atypical angina, 3: Non-anginal pain, 4: No symptoms}
  trestbps: {analyte: systolic blood pressure, unit: mmHg, label: Resting blood pressure}
  chol: {unit: mg/dL, missing: [0], label: Cholesterol} # Switzerland and the VA write 0 for "not measured"
  fbs: {label: Fasting glucose over 120 mg/dL, words: &no_yes {0: "No", 1: "Yes"}}
  restecg: {type: category, label: Resting ECG, words: {0: Normal, 1: ST-T abnormality, 2: LV hypertrophy}}
  thalach: {analyte: heart rate, unit: /min, label: Highest heart rate}
  exang: {label: Angina on exercise, words: *no_yes}
  oldpeak: {label: ST depression on exercise}
  slope: {label: Slope of the ST segment, words: {1: Rising, 2: Flat, 3: Falling}}
  ca: {analyte: none, label: Vessels coloured by fluoroscopy}
  thal: {type: category, label: Thallium scan, words: {3: Normal, 6: Fixed defect, 7: Reversible defect}}
subgroups: [sex, age]
