# COVID-19 from routine blood tests at an emergency department, from one Excel sheet with terse column names.
#
# The data is from Cabitza, Campagner, Ferrari and others, Clinical Chemistry and Laboratory Medicine 2021;59(2):421-431.
# Put all_training.xlsx in examples/data/covid-san-raffaele/.
name: covid
extracts:
  - {path: data/covid-san-raffaele/all_training.xlsx, site: san_raffaele, rename: {"Unnamed: 0": id}}
outcome: {column: target, positive: [1], label: COVID-19}
patient: id
# The last 112 rows, whose IDs are plain numbers, are two other samples: one is averaged over draws, and one has no case.
derive: {series: {part: id, characters: [1, 1]}}
include: {series: [A, P]}
ignore: [series]
gate: {fraction: 0.15}
variables:
  Age: {unit: years}
  Sex: {words: {0: Female, 1: Male}}
  Suspect: {label: Symptoms of COVID-19 at triage, words: {0: "No", 0.5: Unclear, 1: "Yes"}}
  CA: {analyte: calcium, unit: mmol/L}
  CK: {analyte: creatine kinase, unit: U/L}
  PCR: {analyte: C-reactive protein, unit: mg/L} # not the swab
  KAL: {analyte: potassium, unit: mmol/L}
  NAT: {analyte: sodium, unit: mmol/L}
  CREA: {unit: mg/dL}
  GLU: {unit: mg/dL}
  UREA: {unit: mg/dL}
  ALP: {unit: U/L}
  GGT: {unit: U/L}
  AST: {unit: U/L}
  ALT: {unit: U/L}
  LDH: {unit: U/L}
  WBC: {unit: 10^9/L}
  RBC: {unit: 10^12/L}
  HGB: {unit: g/dL}
  HCT: {unit: "%"}
  MCV: {unit: fL}
  MCH: {unit: pg}
  MCHC: {unit: g/dL}
  PLT1: {analyte: platelets, unit: 10^9/L}
  NE: {analyte: neutrophil percentage, unit: "%"}
  LY: {analyte: lymphocyte percentage, unit: "%"}
  MO: {analyte: monocyte percentage, unit: "%"}
  EO: {analyte: eosinophil percentage, unit: "%"}
  BA: {analyte: basophil percentage, unit: "%"}
  NET: {analyte: neutrophil count, unit: 10^9/L}
  LYT: {analyte: lymphocyte count, unit: 10^9/L}
  MOT: {analyte: monocyte count, unit: 10^9/L}
  EOT: {analyte: eosinophil count, unit: 10^9/L}
  BAT: {analyte: basophil count, unit: 10^9/L}
baselines: [LDH]
