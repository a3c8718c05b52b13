# Appendicitis in children admitted with abdominal pain: a five-item score, set against Alvarado's at its cut-off of 7.
#
# The data is the Regensburg Pediatric Appendicitis Dataset, by Ricards Marcinkevics and others (2023), in the UCI
# Machine Learning Repository. Put its app_data.xlsx into examples/data/appendicitis-regensburg/.
#
# A limitation to report: children who had no operation count as cases if the appendix measured 6 mm or more, and
# Alvarado's or the paediatric score was 4 or more. That favours Alvarado's score, and any score with the same items.
name: appendicitis
extracts:
  - {path: data/appendicitis-regensburg/app_data.xlsx, sheet: All cases, site: regensburg}
outcome: {column: Diagnosis, positive: [appendicitis], label: appendicitis}
recipe: points
max_features: 5
repeats: 5
# What Alvarado's score can draw on too: the history, the examination and a blood sample, all taken on admission.
# Ultrasound helped to make the diagnosis, and a gap in Ipsilateral_Rebound_Tenderness all but marks a case.
predictors: [Age, Sex, Migratory_Pain, Lower_Right_Abd_Pain, Contralateral_Rebound_Tenderness, Coughing_Pain, Psoas_Sign,
  Peritonitis, Nausea, Loss_of_Appetite, Dysuria, Body_Temperature, WBC_Count, Neutrophil_Percentage, CRP]
keep_gaps: false # a child should not gain or lose points because a test was left out
baselines:
  - {column: Alvarado_Score, name: Alvarado score, cutoff: 7}
thresholds: {rule_out: {sensitivity: 0.95}, rule_in: {specificity: 0.9}}
variables:
  Age: {unit: years}
  Migratory_Pain: {label: Migration of pain}
  Lower_Right_Abd_Pain: {label: Tenderness in the right lower quadrant}
  Contralateral_Rebound_Tenderness: {label: Contralateral rebound tenderness}
  Coughing_Pain: {label: Pain on coughing}
  Psoas_Sign: {label: Psoas sign}
  Peritonitis: {label: Abdominal guarding, words: {"no": none, local: localised, generalized: generalised}}
  Nausea: {label: Nausea or vomiting}
  Loss_of_Appetite: {label: Loss of appetite}
  Body_Temperature: {label: Temperature, unit: °C}
  WBC_Count: {label: White cell count, unit: 10^9/L}
  Neutrophil_Percentage: {label: Neutrophils, unit: "%"}
  CRP: {label: C-reactive protein, unit: mg/L}
subgroups: [Sex, Age]
