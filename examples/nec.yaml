# The nec recipe on death after myocardial infarction: 1,700 patients, at about the width of the NEC study's own table,
# which is not public. The data are "Myocardial infarction complications" (Golovenkin and others 2020) in the UCI
# Machine Learning Repository. Put MI.data in examples/data/mi-complications/.
name: nec
extracts:
  - path: data/mi-complications/MI.data
    site: krasnoyarsk
    header: [ID, AGE, SEX, INF_ANAM, STENOK_AN, FK_STENOK, IBS_POST, IBS_NASL, GB, SIM_GIPERT, DLIT_AG, ZSN_A, nr_11,
             nr_01, nr_02, nr_03, nr_04, nr_07, nr_08, np_01, np_04, np_05, np_07, np_08, np_09, np_10, endocr_01,
             endocr_02, endocr_03, zab_leg_01, zab_leg_02, zab_leg_03, zab_leg_04, zab_leg_06, S_AD_KBRIG, D_AD_KBRIG,
             S_AD_ORIT, D_AD_ORIT, O_L_POST, K_SH_POST, MP_TP_POST, SVT_POST, GT_POST, FIB_G_POST, ant_im, lat_im,
             inf_im, post_im, IM_PG_P, ritm_ecg_p_01, ritm_ecg_p_02, ritm_ecg_p_04, ritm_ecg_p_06, ritm_ecg_p_07,
             ritm_ecg_p_08, n_r_ecg_p_01, n_r_ecg_p_02, n_r_ecg_p_03, n_r_ecg_p_04, n_r_ecg_p_05, n_r_ecg_p_06,
             n_r_ecg_p_08, n_r_ecg_p_09, n_r_ecg_p_10, n_p_ecg_p_01, n_p_ecg_p_03, n_p_ecg_p_04, n_p_ecg_p_05,
             n_p_ecg_p_06, n_p_ecg_p_07, n_p_ecg_p_08, n_p_ecg_p_09, n_p_ecg_p_10, n_p_ecg_p_11, n_p_ecg_p_12,
             fibr_ter_01, fibr_ter_02, fibr_ter_03, fibr_ter_05, fibr_ter_06, fibr_ter_07, fibr_ter_08, GIPO_K,
             K_BLOOD, GIPER_NA, NA_BLOOD, ALT_BLOOD, AST_BLOOD, KFK_BLOOD, L_BLOOD, ROE, TIME_B_S, R_AB_1_n, R_AB_2_n,
             R_AB_3_n, NA_KB, NOT_NA_KB, LID_KB, NITR_S, NA_R_1_n, NA_R_2_n, NA_R_3_n, NOT_NA_1_n, NOT_NA_2_n,
             NOT_NA_3_n, LID_S_n, B_BLOK_S_n, ANT_CA_S_n, GEPAR_S_n, ASP_S_n, TIKL_S_n, TRENT_S_n, FIBR_PREDS,
             PREDS_TAH, JELUD_TAH, FIBR_JELUD, A_V_BLOK, OTEK_LANC, RAZRIV, DRESSLER, ZSN, REC_IM, P_IM_STEN, LET_IS]
outcome: {column: LET_IS, positive: [1, 2, 3, 4, 5, 6, 7], label: death after infarction}  # by seven causes
patient: ID
variables:  # the labels are model-written short forms of the data set's descriptions
  AGE: {label: Age}
  SEX: {label: Sex, words: {0: Female, 1: Male}}
  INF_ANAM: {label: Earlier infarctions}
  STENOK_AN: {label: Duration of exertional angina by grade}
  FK_STENOK: {label: Functional class of angina}
  IBS_POST: {label: Angina in the weeks before by grade}
  IBS_NASL: {label: Coronary disease in the family, words: &no_yes {0: "No", 1: "Yes"}}
  GB: {label: Stage of essential hypertension}
  SIM_GIPERT: {label: Secondary hypertension, words: *no_yes}
  DLIT_AG: {label: Duration of hypertension by grade}
  ZSN_A: {label: Stage of chronic heart failure}
  nr_11: {label: Earlier arrhythmia, words: *no_yes}
  nr_01: {label: Earlier premature atrial beats, words: *no_yes}
  nr_02: {label: Earlier premature ventricular beats, words: *no_yes}
  nr_03: {label: Earlier paroxysmal atrial fibrillation, words: *no_yes}
  nr_04: {label: Earlier persistent atrial fibrillation, words: *no_yes}
  nr_07: {label: Earlier ventricular fibrillation, words: *no_yes}
  nr_08: {label: Earlier ventricular tachycardia, words: *no_yes}
  np_01: {label: Earlier first-degree AV block, words: *no_yes}
  np_04: {label: Earlier third-degree AV block, words: *no_yes}
  np_05: {label: Earlier left anterior fascicular block, words: *no_yes}
  np_07: {label: Earlier incomplete LBBB, words: *no_yes}
  np_08: {label: Earlier complete LBBB, words: *no_yes}
  np_09: {label: Earlier incomplete RBBB, words: *no_yes}
  np_10: {label: Earlier complete RBBB, words: *no_yes}
  endocr_01: {label: Diabetes, words: *no_yes}
  endocr_02: {label: Obesity, words: *no_yes}
  endocr_03: {label: Thyrotoxicosis, words: *no_yes}
  zab_leg_01: {label: Chronic bronchitis, words: *no_yes}
  zab_leg_02: {label: Obstructive chronic bronchitis, words: *no_yes}
  zab_leg_03: {label: Asthma, words: *no_yes}
  zab_leg_04: {label: Chronic pneumonia, words: *no_yes}
  zab_leg_06: {label: Pulmonary tuberculosis, words: *no_yes}
  S_AD_KBRIG: {label: Systolic pressure before admission}
  D_AD_KBRIG: {label: Diastolic pressure before admission}
  S_AD_ORIT: {label: Systolic pressure in intensive care}
  D_AD_ORIT: {label: Diastolic pressure in intensive care}
  O_L_POST: {label: Pulmonary oedema on arrival, words: *no_yes}
  K_SH_POST: {label: Cardiogenic shock on arrival, words: *no_yes}
  MP_TP_POST: {label: Atrial fibrillation by arrival, words: *no_yes}
  SVT_POST: {label: Supraventricular tachycardia by arrival, words: *no_yes}
  GT_POST: {label: Ventricular tachycardia by arrival, words: *no_yes}
  FIB_G_POST: {label: Ventricular fibrillation by arrival, words: *no_yes}
  ant_im: {label: Anterior infarction by grade}
  lat_im: {label: Lateral infarction by grade}
  inf_im: {label: Inferior infarction by grade}
  post_im: {label: Posterior infarction by grade}
  IM_PG_P: {label: Right ventricular infarction, words: *no_yes}
  ritm_ecg_p_01: {label: Normal sinus rhythm, words: *no_yes}
  ritm_ecg_p_02: {label: Rhythm of atrial fibrillation, words: *no_yes}
  ritm_ecg_p_04: {label: Atrial rhythm, words: *no_yes}
  ritm_ecg_p_06: {label: Idioventricular rhythm, words: *no_yes}
  ritm_ecg_p_07: {label: Sinus tachycardia, words: *no_yes}
  ritm_ecg_p_08: {label: Sinus bradycardia, words: *no_yes}
  n_r_ecg_p_01: {label: Premature atrial beats on ECG, words: *no_yes}
  n_r_ecg_p_02: {label: Frequent premature atrial beats on ECG, words: *no_yes}
  n_r_ecg_p_03: {label: Premature ventricular beats on ECG, words: *no_yes}
  n_r_ecg_p_04: {label: Frequent premature ventricular beats on ECG, words: *no_yes}
  n_r_ecg_p_05: {label: Paroxysmal atrial fibrillation on ECG, words: *no_yes}
  n_r_ecg_p_06: {label: Persistent atrial fibrillation on ECG, words: *no_yes}
  n_r_ecg_p_08: {label: Supraventricular tachycardia on ECG, words: *no_yes}
  n_r_ecg_p_09: {label: Ventricular tachycardia on ECG, words: *no_yes}
  n_r_ecg_p_10: {label: Ventricular fibrillation on ECG, words: *no_yes}
  n_p_ecg_p_01: {label: Sinoatrial block, words: *no_yes}
  n_p_ecg_p_03: {label: First-degree AV block, words: *no_yes}
  n_p_ecg_p_04: {label: Mobitz I block, words: *no_yes}
  n_p_ecg_p_05: {label: Mobitz II block, words: *no_yes}
  n_p_ecg_p_06: {label: Third-degree AV block, words: *no_yes}
  n_p_ecg_p_07: {label: Left anterior fascicular block, words: *no_yes}
  n_p_ecg_p_08: {label: Left posterior fascicular block, words: *no_yes}
  n_p_ecg_p_09: {label: Incomplete LBBB, words: *no_yes}
  n_p_ecg_p_10: {label: Complete LBBB, words: *no_yes}
  n_p_ecg_p_11: {label: Incomplete RBBB, words: *no_yes}
  n_p_ecg_p_12: {label: Complete RBBB, words: *no_yes}
  fibr_ter_01: {label: Celiasum 750k IU, words: *no_yes}
  fibr_ter_02: {label: Celiasum 1m IU, words: *no_yes}
  fibr_ter_03: {label: Celiasum 3m IU, words: *no_yes}
  fibr_ter_05: {label: Streptase, words: *no_yes}
  fibr_ter_06: {label: Celiasum 500k IU, words: *no_yes}
  fibr_ter_07: {label: Celiasum 250k IU, words: *no_yes}
  fibr_ter_08: {label: Streptodecase 1.5m IU, words: *no_yes}
  GIPO_K: {label: Potassium under 4 mmol/L, words: *no_yes}
  K_BLOOD: {label: Potassium}
  GIPER_NA: {label: Sodium over 150 mmol/L, words: *no_yes}
  NA_BLOOD: {label: Sodium}
  ALT_BLOOD: {label: ALT}
  AST_BLOOD: {label: AST}
  KFK_BLOOD: {label: Creatine kinase}
  L_BLOOD: {label: White cell count}
  ROE: {label: Sedimentation rate}
  TIME_B_S: {label: Time from onset to hospital by grade}
  NA_KB: {label: Opioids before admission, words: *no_yes}
  NOT_NA_KB: {label: NSAIDs before admission, words: *no_yes}
  LID_KB: {label: Lidocaine before admission, words: *no_yes}
  NITR_S: {label: Nitrates in intensive care, words: *no_yes}
  LID_S_n: {label: Lidocaine in intensive care, words: *no_yes}
  B_BLOK_S_n: {label: Beta blockers in intensive care, words: *no_yes}
  ANT_CA_S_n: {label: Calcium channel blockers in intensive care, words: *no_yes}
  GEPAR_S_n: {label: Heparin in intensive care, words: *no_yes}
  ASP_S_n: {label: Aspirin in intensive care, words: *no_yes}
  TIKL_S_n: {label: Ticlopidine in intensive care, words: *no_yes}
  TRENT_S_n: {label: Pentoxifylline in intensive care, words: *no_yes}
ignore:
  # The other outcomes.
  - FIBR_PREDS
  - PREDS_TAH
  - JELUD_TAH
  - FIBR_JELUD
  - A_V_BLOK
  - OTEK_LANC
  - RAZRIV
  - DRESSLER
  - ZSN
  - REC_IM
  - P_IM_STEN
  # Recorded on days 1 to 3, so missing for those who had died by then.
  - R_AB_1_n
  - R_AB_2_n
  - R_AB_3_n
  - NA_R_1_n
  - NA_R_2_n
  - NA_R_3_n
  - NOT_NA_1_n
  - NOT_NA_2_n
  - NOT_NA_3_n
recipe: nec
