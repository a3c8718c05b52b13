# Routine analytes and vital signs. A study file's `variables` add to these and override them.
#
#   loinc       the usual codes for serum, plasma and blood, by mass and by moles. `bases` are the codes that imply one
#   unit        the SI unit, and `also` the other usual ones
#   limits      what a living patient, newborn or adult, can have, in the SI unit. They catch slips and codes for
#               "missing", so they are far wider than reference ranges. Model-drafted, and not clinically reviewed
#   molar_mass  g/mol, and `valence` for mEq. `lines` convert by convention: [unit, slope, intercept] to the SI unit
#   aliases     other names, matched without case or punctuation. `maybe` names can mean something else too
#   stands_in   an analyte that hospitals report in its place, and the reverse. `weighed` says what a mass is then of
#
# LOINC codes are copyright Regenstrief Institute, Inc. and the LOINC Committee, free under the licence at loinc.org/license.

# Electrolytes and minerals
sodium:
  {loinc: [2951-2, 2947-0, 32717-1, 39791-9],
   unit: mmol/L, also: [mEq/L], limits: [80, 220], molar_mass: 22.99, valence: 1,
   aliases: [Na, Na+, natrium, serum sodium], maybe: [NAT]}
potassium:
  {loinc: [2823-3, 6298-4, 32713-0, 39789-3],
   unit: mmol/L, also: [mEq/L], limits: [0.8, 15], molar_mass: 39.098, valence: 1,
   aliases: [kalium, serum potassium], maybe: [K, KAL]}
chloride:
  {loinc: [2075-0, 2069-3, 41650-3, 41649-5],
   unit: mmol/L, also: [mEq/L], limits: [40, 180], molar_mass: 35.45, valence: 1,
   aliases: [Cl, chloride ion]}
bicarbonate:
  {loinc: [1963-8, 1959-6, 1960-4, 14627-4, 1962-0],
   unit: mmol/L, also: [mEq/L], limits: [0, 80], molar_mass: 61.017, valence: 1, aliases: [HCO3, bicarb]}
total CO2:
  {loinc: [2028-9, 20565-8, 34728-6, 2026-3, 2027-1],
   unit: mmol/L, also: [mEq/L], limits: [0, 80], valence: 1,
   aliases: [TCO2, CO2CP, total carbon dioxide], maybe: [CO2], stands_in: bicarbonate}
anion gap:
  {loinc: [1863-0, 33037-3, 10466-1, 41276-7],
   unit: mmol/L, also: [mEq/L], limits: [-30, 80], valence: 1, maybe: [AG]}
calcium:
  {loinc: [17861-6, 2000-8, 49765-1, 1996-8],
   unit: mmol/L, also: [mg/dL, mEq/L], limits: [0.6, 7], molar_mass: 40.078, valence: 2,
   aliases: [total calcium, calcium total, serum calcium], maybe: [Ca, Ca2+]}
ionised calcium:
  {loinc: [1994-3, 1995-0, 17863-2, 17864-0, 12180-6, 38230-9, 34581-9],
   unit: mmol/L, also: [mg/dL, mEq/L], limits: [0.15, 4], molar_mass: 40.078, valence: 2,
   aliases: [ionized calcium, free calcium, calcium ionized], maybe: [iCa, Ca2+]}
magnesium:
  {loinc: [2601-3, 19123-9, 21377-7, 2597-3],
   unit: mmol/L, also: [mg/dL, mEq/L], limits: [0.05, 10], molar_mass: 24.305, valence: 2,
   aliases: [Mg2+], maybe: [Mg]}
phosphate:
  {loinc: [2777-1, 14879-1, 2774-8, 24519-1],
   unit: mmol/L, also: [mg/dL], limits: [0.02, 12], molar_mass: 30.974,
   aliases: [phosphorus, inorganic phosphate, PHOS, PO4], maybe: [P, IP]}
osmolality:
  {loinc: [2692-2], unit: mmol/kg, also: [mOsm/kg], limits: [180, 500], aliases: [serum osmolality], maybe: [OSM]}

# Kidney and metabolism
creatinine:
  {loinc: [2160-0, 14682-9, 38483-4, 59826-8, 21232-4, 77140-2],
   unit: umol/L, also: [mg/dL, mg/L, mmol/L], limits: [4, 4500], molar_mass: 113.12,
   aliases: [Crea, creat, SCr, serum creatinine, Kreatinin, creatinina], maybe: [Cr, CRE]}
urea:
  {loinc: [3091-6, 22664-7, 20977-5, 72903-8],
   unit: mmol/L, also: [mg/dL, g/L], limits: [0.1, 150], molar_mass: 60.06,
   aliases: [serum urea, Harnstoff], maybe: [Ur], weighed: urea, stands_in: blood urea nitrogen}
blood urea nitrogen:
  {loinc: [3094-0, 14937-7, 6299-2, 59570-2],
   unit: mmol/L, also: [mg/dL], limits: [0.1, 150], molar_mass: 28.014, aliases: [BUN, urea nitrogen], weighed: BUN}
uric acid:
  {loinc: [3084-1, 14933-6], unit: umol/L, also: [mg/dL, mmol/L], limits: [1, 5000], molar_mass: 168.11,
   aliases: [urate, serum uric acid], maybe: [UA]}
cystatin C:
  {loinc: [33863-2], unit: mg/L, limits: [0.05, 20], aliases: [CysC]}
estimated GFR:
  {loinc: [33914-3, 62238-1, 98979-8, 69405-9, 77147-7, 48642-3, 88294-4],
   unit: mL/min/1.73m2, limits: [0, 500], lines: [[mL/min, 1, 0]],
   aliases: [eGFR, estimated glomerular filtration rate], maybe: [GFR]}
glucose:
  {loinc: [2345-7, 14749-6, 2339-0, 15074-8, 41653-7, 14743-9, 2340-8, 32016-8, 41651-1, 41652-9, 39481-7, 39480-9],
   unit: mmol/L, also: [mg/dL, g/L], limits: [0.1, 150], molar_mass: 180.156,
   aliases: [Glu, gluc, blood glucose, serum glucose, plasma glucose]}
fasting glucose:
  {loinc: [1558-6, 14771-0, 76629-5, 1556-0, 14770-2],
   unit: mmol/L, also: [mg/dL, g/L], limits: [0.1, 150], molar_mass: 180.156,
   aliases: [FPG, fasting plasma glucose, fasting blood glucose], maybe: [FBG], stands_in: glucose}
HbA1c:
  {loinc: [4548-4, 59261-8, 17856-6, 4549-2, 17855-8, 62388-4, 71875-9],
   unit: mmol/mol, also: ["%"], limits: [1, 280], lines: [["%", 10.93135, -23.52427]],
   aliases: [A1c, haemoglobin A1c, hemoglobin A1c, glycated haemoglobin, glycated hemoglobin]}
lactate:
  {loinc: [2524-7, 14118-4, 32693-4, 59032-3, 2518-9, 2519-7, 30242-2, 30241-4],
   unit: mmol/L, also: [mg/dL], limits: [0, 50], molar_mass: 90.08, valence: 1,
   aliases: [lactic acid], maybe: [Lac]}
ammonia:
  {loinc: [16362-6, 22763-7, 1839-0, 1841-6],
   unit: umol/L, also: [ug/dL], limits: [0, 6000], molar_mass: 17.031, aliases: [NH3]}
homocysteine:
  {loinc: [13965-9, 2428-1], unit: umol/L, also: [mg/L], limits: [0, 1000], molar_mass: 135.18, aliases: [Hcy]}

# Liver, pancreas and proteins
alanine transaminase:
  {loinc: [1742-6, 1743-4, 1744-2, 76625-3],
   unit: U/L, also: [ukat/L], limits: [0, 50000],
   aliases: [ALT, ALAT, SGPT, GPT, ALT (SGPT), alanine aminotransferase]}
aspartate transaminase:
  {loinc: [1920-8, 30239-8, 88112-8],
   unit: U/L, also: [ukat/L], limits: [0, 80000],
   aliases: [AST, ASAT, SGOT, GOT, AST (SGOT), aspartate aminotransferase]}
alkaline phosphatase:
  {loinc: [6768-6, 1783-0], unit: U/L, also: [ukat/L], limits: [0, 20000],
   aliases: [ALP, AlkPhos, alkaline phos], maybe: [AP, AKP]}
gamma-glutamyl transferase:
  {loinc: [2324-2], unit: U/L, also: [ukat/L], limits: [0, 20000],
   aliases: [GGT, gamma GT, gamma-glutamyl transpeptidase]}
lactate dehydrogenase:
  {loinc: [2532-0, 14804-9, 14805-6],
   unit: U/L, also: [ukat/L], limits: [0, 100000], aliases: [LDH], maybe: [LD]}
cholinesterase:
  {loinc: [2098-2], unit: U/L, also: [kU/L, ukat/L], limits: [0, 40000], aliases: [ChE, pseudocholinesterase]}
adenosine deaminase:
  {loinc: [1722-8, 47826-3], unit: U/L, limits: [0, 2000], maybe: [ADA]}
amylase:
  {loinc: [1798-8], unit: U/L, also: [ukat/L], limits: [0, 50000], aliases: [AMY]}
lipase:
  {loinc: [3040-3], unit: U/L, also: [ukat/L], limits: [0, 100000]}
total bilirubin:
  {loinc: [1975-2, 14631-6, 42719-5, 54363-7],
   unit: umol/L, also: [mg/dL], limits: [0, 1700], molar_mass: 584.66,
   aliases: [bilirubin, bilirubin total, TBIL, TBILI, bili], maybe: [BIL, TB]}
direct bilirubin:
  {loinc: [1968-7, 14629-0, 15152-2, 29760-6],
   unit: umol/L, also: [mg/dL], limits: [0, 1300], molar_mass: 584.66,
   aliases: [bilirubin direct, conjugated bilirubin, DBIL, DBILI]}
indirect bilirubin:
  {loinc: [1971-1, 14630-8], unit: umol/L, also: [mg/dL], limits: [0, 1300], molar_mass: 584.66,
   aliases: [bilirubin indirect, unconjugated bilirubin, IBIL]}
total bile acids:
  {loinc: [14628-2], unit: umol/L, limits: [0, 2000], aliases: [bile acids], maybe: [TBA]}
total protein:
  {loinc: [2885-2], unit: g/L, also: [g/dL], limits: [10, 200],
   aliases: [protein total, serum protein], maybe: [TP, PROT, protein]}
albumin:
  {loinc: [1751-7, 61151-7, 61152-5, 2862-1, 54347-0, 62235-7, 62234-0, 76631-1],
   unit: g/L, also: [g/dL], limits: [3, 100], molar_mass: 66500, aliases: [ALB, serum albumin]}
globulin:
  {loinc: [2336-6, 10834-0], unit: g/L, also: [g/dL], limits: [1, 160], aliases: [GLO, GLOB], maybe: [GLB]}
albumin to globulin ratio:
  {loinc: [1759-0], unit: ratio, limits: [0, 20], aliases: [A/G ratio, albumin/globulin], maybe: [AG]}
prealbumin:
  {loinc: [14338-8, 6793-4], unit: mg/L, also: [mg/dL, g/L], limits: [0, 1000], aliases: [transthyretin], maybe: [PAB]}

# Lipids
total cholesterol:
  {loinc: [2093-3, 14647-2], unit: mmol/L, also: [mg/dL, g/L], limits: [0.2, 60], molar_mass: 386.65,
   aliases: [cholesterol, cholesterol total, CHOL, TCHOL, totchol], maybe: [TC]}
HDL cholesterol:
  {loinc: [2085-9, 14646-4], unit: mmol/L, also: [mg/dL, g/L], limits: [0, 8], molar_mass: 386.65,
   aliases: [HDL, HDL-C, cholesterol HDL, high density lipoprotein cholesterol]}
LDL cholesterol:
  {loinc: [2089-1, 22748-8, 13457-7, 18262-6, 39469-2, 69419-0, 2090-9],
   unit: mmol/L, also: [mg/dL, g/L], limits: [0, 40], molar_mass: 386.65,
   aliases: [LDL, LDL-C, cholesterol LDL, low density lipoprotein cholesterol]}
triglycerides:
  {loinc: [2571-8, 14927-8, 3043-7, 70218-3, 3048-6, 30524-3, 1644-4],
   unit: mmol/L, also: [mg/dL, g/L], limits: [0.02, 300], molar_mass: 885.43,
   aliases: [triglyceride, TRIG], maybe: [TG]}
apolipoprotein A1:
  {loinc: [1869-7], unit: g/L, also: [mg/dL], limits: [0, 6], aliases: [apoA1, apoAI, apolipoprotein AI]}
apolipoprotein B:
  {loinc: [1884-6], unit: g/L, also: [mg/dL], limits: [0, 8], aliases: [apoB]}
lipoprotein(a):
  {loinc: [10835-7], unit: mg/L, also: [mg/dL], limits: [0, 10000], aliases: [Lp(a)]}

# Inflammation and immunity
C-reactive protein:
  {loinc: [1988-5, 76485-2, 48421-2],
   unit: mg/L, also: [mg/dL], limits: [0, 1000], molar_mass: 105000, aliases: [CRP], maybe: [PCR]}
high-sensitivity CRP:
  {loinc: [30522-7, 71426-1, 76486-0],
   unit: mg/L, also: [mg/dL], limits: [0, 1000], molar_mass: 105000,
   aliases: [hsCRP, CRP-hs], stands_in: C-reactive protein}
procalcitonin:
  {loinc: [33959-8, 75241-0], unit: ug/L, also: [ng/mL], limits: [0, 5000], maybe: [PCT]}
erythrocyte sedimentation rate:
  {loinc: [4537-7, 30341-2, 82477-1, 4538-5],
   unit: mm/h, limits: [0, 200], aliases: [ESR, sedimentation rate]}
interleukin 6:
  {loinc: [26881-3], unit: ng/L, also: [pg/mL], limits: [0, 5000000], aliases: [IL6]}
complement C3:
  {loinc: [4485-9], unit: g/L, also: [mg/dL], limits: [0, 6], aliases: [complement 3], maybe: [C3]}
complement C4:
  {loinc: [4498-2], unit: g/L, also: [mg/dL], limits: [0, 3], aliases: [complement 4], maybe: [C4]}
complement C1q:
  {loinc: [4478-4], unit: mg/L, also: [mg/dL], limits: [0, 1500], aliases: [C1q]}
immunoglobulin G:
  {loinc: [2465-3], unit: g/L, also: [mg/dL], limits: [0, 200], aliases: [IgG]}
immunoglobulin A:
  {loinc: [2458-8], unit: g/L, also: [mg/dL], limits: [0, 150], aliases: [IgA]}
immunoglobulin M:
  {loinc: [2472-9], unit: g/L, also: [mg/dL], limits: [0, 150], aliases: [IgM]}
immunoglobulin E:
  {loinc: [19113-0], unit: kU/L, also: [IU/mL], limits: [0, 200000], lines: [[ng/mL, 0.416667, 0]],
   aliases: [IgE, total IgE]}
rheumatoid factor:
  {loinc: [11572-5, 15205-8, 6928-6],
   unit: kU/L, also: [IU/mL], limits: [0, 50000], maybe: [RF]}

# Heart and muscle
creatine kinase:
  {loinc: [2157-6], unit: U/L, also: [ukat/L], limits: [0, 2000000],
   aliases: [CPK, creatine phosphokinase, creatinine phosphokinase], maybe: [CK]}
creatine kinase MB mass:
  {loinc: [13969-1, 49551-5], unit: ug/L, also: [ng/mL], limits: [0, 5000], aliases: [CK-MB mass], maybe: [CK-MB, CPK-MB]}
troponin I:
  {loinc: [10839-9, 42757-5, 49563-0, 89579-7],
   unit: ng/L, also: [ng/mL], limits: [0, 5000000], aliases: [TnI, cTnI]}
troponin T:
  {loinc: [6598-7, 6597-9, 48425-3, 67151-1],
   unit: ng/L, also: [ng/mL], limits: [0, 500000], aliases: [TnT, cTnT]}
myoglobin:
  {loinc: [2639-3], unit: ug/L, also: [ng/mL], limits: [0, 1000000]}
B-type natriuretic peptide:
  {loinc: [30934-4, 42637-9, 47092-2],
   unit: ng/L, also: [pg/mL], limits: [0, 100000], molar_mass: 3464, aliases: [BNP]}
NT-proBNP:
  {loinc: [33762-6, 33763-4, 83107-3],
   unit: ng/L, also: [pg/mL], limits: [0, 500000], molar_mass: 8457, maybe: [proBNP]}

# Blood count
haemoglobin:
  {loinc: [718-7, 59260-0, 20509-6, 30313-1, 30350-3, 55782-7],
   unit: g/L, also: [g/dL, mmol/L], limits: [10, 280], molar_mass: 16114, aliases: [hemoglobin, Hb, HGB]}
haematocrit:
  {loinc: [4544-3, 20570-8, 4545-0, 31100-1, 48703-3, 32354-3, 71833-8],
   unit: L/L, also: ["%"], limits: [0.03, 0.9],
   aliases: [hematocrit, HCT, packed cell volume], maybe: [PCV]}
red blood cells:
  {loinc: [789-8, 26453-1, 790-6],
   unit: 10^12/L, also: [10^6/uL, /uL], limits: [0.2, 12], cells: true,
   aliases: [RBC, erythrocytes, red blood cell count, red cell count]}
white blood cells:
  {loinc: [6690-2, 26464-8, 804-5, 49498-9],
   unit: 10^9/L, also: [10^3/uL, /uL], limits: [0, 1200], cells: true,
   aliases: [WBC, leukocytes, leucocytes, white blood cell count, white cell count, WBC count, WBC x 1000]}
platelets:
  {loinc: [777-3, 26515-7, 49497-1],
   unit: 10^9/L, also: [10^3/uL, /uL], limits: [0, 6000], cells: true,
   aliases: [PLT, platelet count, thrombocytes, platelets x 1000]}
mean corpuscular volume:
  {loinc: [787-2, 30428-7], unit: fL, limits: [35, 180], aliases: [MCV]}
mean corpuscular haemoglobin:
  {loinc: [785-6, 28539-5, 59468-9],
   unit: pg, limits: [8, 70], molar_mass: 16114, aliases: [MCH, mean corpuscular hemoglobin]}
mean corpuscular haemoglobin concentration:
  {loinc: [786-4, 28540-3, 59467-1],
   unit: g/L, also: [g/dL, mmol/L], limits: [150, 550], molar_mass: 16114, lines: [["%", 10, 0]],
   aliases: [MCHC]}
red cell distribution width:
  {loinc: [788-0, 30385-9], unit: "%", limits: [5, 60], aliases: [RDW-CV], maybe: [RDW]}
mean platelet volume:
  {loinc: [32623-1, 28542-9], unit: fL, limits: [2, 30], aliases: [MPV]}
platelet distribution width:
  {loinc: [32207-3], unit: fL, limits: [2, 50], maybe: [PDW]}
plateletcrit:
  {loinc: [51637-7], unit: "%", limits: [0, 5], maybe: [PCT]}
neutrophil count:
  {loinc: [751-8, 26499-4, 753-4],
   unit: 10^9/L, also: [10^3/uL, /uL], limits: [0, 500], cells: true,
   aliases: ["NEUT#", "NEU#", "NE#", "neutrophils#", absolute neutrophil count, absolute neutrophils], maybe: [neutrophils, NEUT, NEU, NE, ANC]}
lymphocyte count:
  {loinc: [731-0, 26474-7, 732-8],
   unit: 10^9/L, also: [10^3/uL, /uL], limits: [0, 1000], cells: true,
   aliases: ["LYMPH#", "LYM#", "LY#", "lymphocytes#", absolute lymphocyte count, absolute lymphocytes], maybe: [lymphocytes, lymphs, LYMPH, LYM, LY]}
monocyte count:
  {loinc: [742-7, 26484-6, 743-5],
   unit: 10^9/L, also: [10^3/uL, /uL], limits: [0, 300], cells: true,
   aliases: ["MONO#", "MON#", "MO#", "monocytes#", absolute monocytes], maybe: [monocytes, monos, MONO, MO]}
eosinophil count:
  {loinc: [711-2, 26449-9, 712-0],
   unit: 10^9/L, also: [10^3/uL, /uL], limits: [0, 300], cells: true,
   aliases: ["EOS#", "EO#", "eosinophils#", absolute eosinophils], maybe: [eosinophils, EOS, EO]}
basophil count:
  {loinc: [704-7, 26444-0, 705-4],
   unit: 10^9/L, also: [10^3/uL, /uL], limits: [0, 100], cells: true,
   aliases: ["BASO#", "BAS#", "BA#", "basophils#", absolute basophils], maybe: [basophils, basos, BASO, BA]}
neutrophil percentage:
  {loinc: [770-8, 26511-6, 23761-0],
   unit: "%", also: [L/L], limits: [0, 100],
   aliases: [NEUT%, NEU%, NE%, neutrophils%, neutrophil%], maybe: [neutrophils, polys, NEUT, NEU, NE]}
lymphocyte percentage:
  {loinc: [736-9, 26478-8, 737-7],
   unit: "%", also: [L/L], limits: [0, 100],
   aliases: [LYMPH%, LYM%, LY%, lymphocytes%, lymphocyte%], maybe: [lymphocytes, lymphs, LYMPH, LYM, LY]}
monocyte percentage:
  {loinc: [5905-5, 26485-3, 744-3],
   unit: "%", also: [L/L], limits: [0, 100],
   aliases: [MONO%, MON%, MO%, monocytes%, monocyte%], maybe: [monocytes, monos, MONO, MO]}
eosinophil percentage:
  {loinc: [713-8, 26450-7, 714-6],
   unit: "%", also: [L/L], limits: [0, 100],
   aliases: [EOS%, EO%, eosinophils%, eosinophil%], maybe: [eosinophils, EOS, EO]}
basophil percentage:
  {loinc: [706-2, 30180-4, 707-0],
   unit: "%", also: [L/L], limits: [0, 100],
   aliases: [BASO%, BAS%, BA%, basophils%, basophil%], maybe: [basophils, basos, BASO, BA]}
reticulocyte percentage:
  {loinc: [17849-1, 4679-7, 31112-6],
   unit: "%", limits: [0, 100],
   aliases: [RET%, retic%, reticulocytes%], maybe: [reticulocytes, reticulocyte count]}

# Coagulation
prothrombin time:
  {loinc: [5902-2, 5964-2], unit: s, limits: [5, 400], aliases: [protime], maybe: [PT]}
international normalised ratio:
  {loinc: [6301-6, 34714-6, 46418-0],
   unit: ratio, limits: [0.3, 40], aliases: [INR, PT-INR, INR(PT), international normalized ratio]}
activated partial thromboplastin time:
  {loinc: [3173-2, 14979-9], unit: s, limits: [8, 500], aliases: [aPTT, PTT, partial thromboplastin time]}
thrombin time:
  {loinc: [3243-3], unit: s, limits: [5, 400], maybe: [TT]}
fibrinogen:
  {loinc: [3255-7, 48664-7], unit: g/L, also: [mg/dL], limits: [0, 25], molar_mass: 340000, maybe: [FIB, FBG]}
D-dimer:
  {loinc: [48065-7, 48067-3, 71427-9, 48066-5, 48058-2],
   unit: mg/L, also: [ng/mL], limits: [0, 1000], aliases: [D-Dimere, D-dimères, dímero D],
   bases: [[48065-7, FEU], [48067-3, FEU], [71427-9, FEU], [48066-5, DDU], [48058-2, DDU]]}
antithrombin:
  {loinc: [27811-9], unit: "%", limits: [0, 300], aliases: [antithrombin III, ATIII]}

# Blood gases
blood pH:
  {loinc: [11558-4, 2744-1], unit: pH, limits: [6.2, 8], lines: [[units, 1, 0]], aliases: [arterial pH], maybe: [pH]}
carbon dioxide pressure:
  {loinc: [11557-6, 2019-8], unit: kPa, also: [mmHg], limits: [0.5, 35], aliases: [pCO2, PaCO2]}
oxygen pressure:
  {loinc: [11556-8, 2703-7], unit: kPa, also: [mmHg], limits: [0.5, 105], aliases: [pO2, PaO2]}
base excess:
  {loinc: [11555-0, 1925-7], unit: mmol/L, also: [mEq/L], limits: [-50, 50], valence: 1, maybe: [BE]}
oxygen saturation:
  {loinc: [2708-6, 20564-1, 2713-6, 51733-4],
   unit: "%", also: [L/L], limits: [0, 100], aliases: [SaO2, sO2, O2Sat, O2 Sat (%)]}
pulse oximetry:
  {loinc: [59408-5], unit: "%", also: [L/L], limits: [0, 100], aliases: [SpO2], stands_in: oxygen saturation}
inspired oxygen:
  {loinc: [3150-0, 19994-3], unit: "%", also: [L/L], limits: [15, 100], aliases: [FiO2]}
carboxyhaemoglobin:
  {loinc: [20563-3, 2030-5], unit: "%", limits: [0, 100], aliases: [carboxyhemoglobin, COHb]}
methaemoglobin:
  {loinc: [2614-6, 2615-3], unit: "%", limits: [0, 100], aliases: [methemoglobin, MetHb]}

# Iron and vitamins
iron:
  {loinc: [2498-4, 14798-3], unit: umol/L, also: [ug/dL], limits: [0, 1000], molar_mass: 55.845,
   aliases: [serum iron], maybe: [Fe]}
total iron-binding capacity:
  {loinc: [2500-7, 14800-7], unit: umol/L, also: [ug/dL], limits: [0, 300], molar_mass: 55.845, aliases: [TIBC]}
ferritin:
  {loinc: [2276-4, 20567-4, 14723-1],
   unit: ug/L, also: [ng/mL], limits: [0, 1000000], molar_mass: 445000}
transferrin:
  {loinc: [3034-6, 22674-6], unit: g/L, also: [mg/dL], limits: [0, 10], molar_mass: 79570, maybe: [TRF]}
transferrin saturation:
  {loinc: [2502-3, 14801-5], unit: "%", also: [L/L], limits: [0, 150], aliases: [TSAT, iron saturation, Fe/TIBC ratio]}
haptoglobin:
  {loinc: [4542-7], unit: g/L, also: [mg/dL], limits: [0, 15]}
vitamin B12:
  {loinc: [2132-9, 14685-2, 2170-9],
   unit: pmol/L, also: [pg/mL], limits: [0, 100000], molar_mass: 1355.37,
   aliases: [cobalamin, vit B12], maybe: [B12]}
folate:
  {loinc: [2284-8, 14732-2], unit: nmol/L, also: [ng/mL], limits: [0, 2000], molar_mass: 441.4,
   aliases: [folic acid, serum folate]}
25-hydroxyvitamin D:
  {loinc: [62292-8, 68438-1, 83070-3],
   unit: nmol/L, also: [ng/mL], limits: [0, 4000], molar_mass: 400.64,
   aliases: [25(OH)D, 25-OH vitamin D, calcidiol], maybe: [vitamin D, vit D]}
vitamin A:
  {loinc: [2923-1, 14905-4], unit: umol/L, also: [ug/dL, mg/L], limits: [0, 40], molar_mass: 286.45, aliases: [retinol]}
vitamin E:
  {loinc: [1823-4, 14590-4], unit: umol/L, also: [mg/L, mg/dL], limits: [0, 400], molar_mass: 430.71, aliases: [alpha-tocopherol]}

# Hormones
thyrotropin:
  {loinc: [3016-3, 11579-0, 11580-8, 3015-5],
   unit: mIU/L, also: [uIU/mL], limits: [0, 3000], aliases: [TSH, thyroid stimulating hormone]}
free thyroxine:
  {loinc: [3024-7, 14920-3], unit: pmol/L, also: [ng/dL], limits: [0, 400], molar_mass: 776.87, aliases: [FT4, free T4]}
thyroxine:
  {loinc: [3026-2, 14921-1], unit: nmol/L, also: [ug/dL], limits: [0, 1500], molar_mass: 776.87,
   aliases: [TT4, total T4, total thyroxine], maybe: [T4]}
free triiodothyronine:
  {loinc: [3051-0, 14928-6], unit: pmol/L, also: [pg/mL], limits: [0, 150], molar_mass: 650.97, aliases: [FT3, free T3]}
triiodothyronine:
  {loinc: [3053-6, 14930-2], unit: nmol/L, also: [ng/dL, ng/mL], limits: [0, 40], molar_mass: 650.97,
   aliases: [TT3, total T3], maybe: [T3]}
cortisol:
  {loinc: [2143-6, 14675-3], unit: nmol/L, also: [ug/dL], limits: [0, 30000], molar_mass: 362.46}
parathyroid hormone:
  {loinc: [2731-8, 14866-8], unit: pmol/L, also: [pg/mL], limits: [0, 1500], molar_mass: 9425, aliases: [PTH, iPTH]}
insulin:
  {loinc: [20448-7, 14796-7], unit: pmol/L, also: [uIU/mL], limits: [0, 60000], lines: [[uIU/mL, 6, 0]],
   aliases: [serum insulin, fasting insulin]}
prolactin:
  {loinc: [2842-3, 15081-3, 20568-2],
   unit: ug/L, also: [ng/mL, mIU/L], limits: [0, 200000], lines: [[mIU/L, 0.0471698, 0]], aliases: [PRL]}
testosterone:
  {loinc: [2986-8, 14913-8], unit: nmol/L, also: [ng/dL, ng/mL], limits: [0, 500], molar_mass: 288.42, varies: true,
   aliases: [total testosterone]}
insulin-like growth factor 1:
  {loinc: [2484-4], unit: nmol/L, also: [ng/mL], limits: [0, 600], molar_mass: 7649, aliases: [IGF1, IGF-I]}

# Tumour markers
alpha-fetoprotein:
  {loinc: [1834-1, 19176-7, 53962-7],
   unit: ug/L, also: [ng/mL], limits: [0, 10000000], lines: [[IU/mL, 1.21, 0]], aliases: [AFP]}
carcinoembryonic antigen:
  {loinc: [2039-6], unit: ug/L, also: [ng/mL], limits: [0, 500000], aliases: [CEA]}
cancer antigen 125:
  {loinc: [10334-1], unit: kU/L, also: [U/mL], limits: [0, 1000000], aliases: [CA125]}
cancer antigen 19-9:
  {loinc: [24108-3], unit: kU/L, also: [U/mL], limits: [0, 10000000], aliases: [CA19-9, CA199]}
prostate-specific antigen:
  {loinc: [2857-1, 35741-8, 83112-3],
   unit: ug/L, also: [ng/mL], limits: [0, 100000], aliases: [PSA]}

# Age, vital signs and body size
age:
  {loinc: [30525-0], unit: years, also: [months, days], limits: [0, 125], varies: true, aliases: [Alter, edad, âge]}
temperature:
  {loinc: [8310-5, 8331-1, 8332-9, 8333-7, 8328-7],
   unit: Cel, also: [degF], limits: [12, 47], aliases: [body temperature], maybe: [Temp]}
heart rate:
  {loinc: [8867-4, 8889-8, 8893-0],
   unit: /min, limits: [0, 400], lines: [[lpm, 1, 0]], aliases: [pulse rate], maybe: [HR, pulse]}
respiratory rate:
  {loinc: [9279-1], unit: /min, limits: [0, 200], aliases: [resp rate], maybe: [RR, Resp]}
systolic blood pressure:
  {loinc: [8480-6], unit: mmHg, also: [kPa], limits: [10, 400], aliases: [SBP, systolic BP, sysBP]}
diastolic blood pressure:
  {loinc: [8462-4], unit: mmHg, also: [kPa], limits: [5, 300], aliases: [DBP, diastolic BP, diaBP]}
mean arterial pressure:
  {loinc: [8478-0], unit: mmHg, also: [kPa], limits: [5, 350], maybe: [MAP]}
body weight:
  {loinc: [29463-7, 3141-9], unit: kg, also: [lb, g], limits: [0.2, 650], varies: true, aliases: [weight], maybe: [BW]}
birth weight:
  {loinc: [8339-4], unit: g, also: [kg, lb], limits: [200, 11000], varies: true, maybe: [BW]}
body height:
  {loinc: [8302-2, 3137-7, 8306-3, 8308-9],
   unit: cm, also: [m, inch], limits: [18, 280], varies: true, aliases: [height]}
body mass index:
  {loinc: [39156-5], unit: kg/m2, limits: [4, 250], aliases: [BMI]}
