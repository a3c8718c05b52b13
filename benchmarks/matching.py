"""How many of two hospitals' columns `hoofbeat init` matches. Usage: python benchmarks/matching.py DATA_FOLDER [-v]

A natural pair is two published tables. A simulated pair is one table's two halves, the second renamed and recoded as
another hospital might. The right answers and the new names are model-written. The last three natural pairs and the last
two simulated ones were added after the matching of names was finished.
"""

import sys
from collections import Counter
from pathlib import Path

import pandas as pd

from hoofbeat.data.extracts.matching.entry import DraftedEntry, offered_columns
from hoofbeat.data.extracts.matching.pairing import pair_up
from hoofbeat.data.harmonising.columns import Columns
from hoofbeat.data.reading import read_table
from hoofbeat.data.variables import NamedVariable, aliases_of
from hoofbeat.study.extracts import Extract

SEPSIS, COVID, OVARIAN = "between-hospitals/sepsis.csv.gz", "benchmark/covid.csv.gz", "benchmark/ovarian.csv.gz"
SUPPORT, GUSTO, NHANES = "support2/support2.csv.gz", "between-hospitals/gusto.csv.gz", "nhanes/NHANESraw.csv.gz"
ICU, HCV = "between-hospitals/icu.csv.gz", "hcv/hcvdat0.csv"

# Each is "the first table's name=the second's", with any other right answer after "|". Equal names are right too.
NATURAL = {
    "MS, Mexico and Lithuania": (
        "cis-ms-mexico/Mexican.xlsx",
        "cis-ms-lithuania/Lithuanian.xlsx",
        "Gender=Sex; Age (y)=Age; Oligoclonal bands=OGB + in CSF; VEP=VEP +; BAEP=BAEP +; Cortical MRI=Juxtacortical;"
        "Periventricular MRI=Periventricular; Infratentorial MRI=MRI lesion localisation: infratentorally;"
        "Spinal cord MRI=MRI spinal lesions",
    ),
    "Sepsis 2019 and ICU 2012": (
        SEPSIS,
        ICU,
        "HR=HR_last; Temp=Temp_last; SBP=SysABP_last|NISysABP_last; MAP=MAP_last|NIMAP_last; Resp=RespRate_last;"
        "DBP=DiasABP_last|NIDiasABP_last; HCO3=HCO3_last; FiO2=FiO2_last; pH=pH_last; PaCO2=PaCO2_last; SaO2=SaO2_last;"
        "AST=AST_last; BUN=BUN_last; Alkalinephos=ALP_last; Creatinine=Creatinine_last; Glucose=Glucose_last;"
        "Lactate=Lactate_last; Magnesium=Mg_last; Potassium=K_last; Bilirubin_total=Bilirubin_last; Hct=HCT_last;"
        "TroponinI=TroponinI_last; WBC=WBC_last; Platelets=Platelets_last",
    ),
    "COVID and ovarian": (
        COVID,
        OVARIAN,
        "CA=Ca; GLU=GLU.; KAL=K; NAT=Na; UREA=BUN; PLT1=PLT; LY=LYM%; MO=MONO%; EO=EO%; BA=BASO%; LYT=LYM#; MOT=MONO#;"
        "EOT=EO#; BAT=BASO#",
    ),
    "SUPPORT and sepsis 2019": (
        SUPPORT,
        SEPSIS,
        "age=Age; sex=Gender; meanbp=MAP; wblc=WBC; hrt=HR; resp=Resp; temp=Temp; bili=Bilirubin_total; ph=pH;"
        "crea=Creatinine; glucose=Glucose; bun=BUN",
    ),
    "Ovarian and hepatitis C": (OVARIAN, HCV, "TBIL=BIL; TP=PROT"),
    "GUSTO and NHANES": (
        GUSTO,
        NHANES,
        "sex=Gender; age=Age; pulse=Pulse; sysbp=BPSysAve|BPSys1|BPSys2|BPSys3; height=Height; weight=Weight;"
        "dia=Diabetes; smk=SmokeNow|Smoke100",
    ),
    "ICU 2012 and SUPPORT": (
        ICU,
        SUPPORT,
        "Age=age; Gender=sex; UrineOutputSum=urine; Glucose_last=glucose; HR_last=hrt; MAP_last=meanbp; BUN_last=bun;"
        "RespRate_last=resp; Temp_last=temp; Albumin_last=alb; Bilirubin_last=bili; Creatinine_last=crea; Na_last=sod;"
        "WBC_last=wblc; pH_last=ph",
    ),
}
# Each is "its name=the new name", and after ":" what its values become, or after "*" a factor.
SIMULATED = {
    "GUSTO": (
        GUSTO,
        "sho=Shock:0>No,1>Yes; hig=High risk; dia=Diabetes:0>N,1>Y;"
        "hyp=Hypotension; hrt=Tachycardia; sex=Gender:male>1,"
        "female>2; Killip=Killip class:I>1,II>2,III>3,IV>4; age=Age (years); ste=ST elevation leads; pulse=Heart rate;"
        "sysbp=Systolic BP (mmHg); ant=Anterior MI; miloc=MI location;"
        "height=Height_cm; weight=Body weight (lb)*2.2046;"
        "pmi=Previous MI:no>0,yes>1; htn=Hypertension; smk=Smoking; pan=Previous angina; fam=Family history;"
        "prevcvd=Previous CVD; prevcabg=Prior CABG; ttr=Time to relief",
    ),
    "SUPPORT": (
        SUPPORT,
        "age=AGE_YRS; sex=Geschlecht:male>m,female>w; dzgroup=Disease group; num.co=Number of comorbidities;"
        "edu=Education years; scoma=Coma score; race=Ethnicity; diabetes=Diabetes mellitus:0>no,1>yes; ca=Cancer;"
        "dementia=dementia_dx; meanbp=Mean arterial pressure; wblc=Leukocytes; hrt=Heart rate; resp=Respiratory rate;"
        "temp=Temperature; pafi=PaO2/FiO2; alb=Albumin (g/L)*10; bili=Bilirubin*17.1; crea=Kreatinin*88.4; sod=Sodium;"
        "glucose=Blood glucose*0.0555; urine=Urine output; hday=Hospital day; totcst=Total cost",
    ),
    "Heart": (
        "between-hospitals/heart.csv.gz",
        "age=Edad; sex=Sexo:1.0>H,0.0>M; cp=Chest pain type; trestbps=Resting BP; chol=Total cholesterol*0.02586;"
        "fbs=Fasting blood sugar; restecg=Resting ECG; thalach=Max heart rate; exang=Exercise angina:1.0>yes,0.0>no;"
        "oldpeak=ST depression; slope=ST slope; vessels=Number of vessels; thal=Thallium test",
    ),
    "NHANES": (
        NHANES,
        "Gender=sex:male>1,female>2; Age=age_years; Race1=race; Education=educ_level; MaritalStatus=marital; Pulse=hr;"
        "HHIncome=household_income; Poverty=poverty_ratio; Weight=wt_kg; Height=ht_cm; BMI=body_mass_index;"
        "BPSysAve=sbp_mean; BPDiaAve=dbp_mean; TotChol=cholesterol_total*38.67; DirectChol=hdl*38.67; Diabetes=dm:No>0,"
        "Yes>1; HealthGen=general_health; SleepHrsNight=sleep_hours; PhysActive=physically_active:No>2,Yes>1;"
        "SmokeNow=current_smoker; AlcoholDay=drinks_per_day; Testosterone=testo; Depressed=depression",
    ),
}


def answers(text):
    return dict(part.strip().split("=") for part in text.split(";"))


def simulated(table, text):
    first, second, right = table.iloc[:3000:2], table.iloc[1:3000:2].copy(), {}
    for old, new in answers(text).items():
        new, _, factor = new.partition("*")
        right[old], _, codes = new.partition(":")
        if factor:
            second[old] = (second[old].astype(float) * float(factor)).round(2)
        if codes:
            second[old] = second[old].replace(dict(code.split(">") for code in codes.split(",")))
    return first, second[list(right)].rename(columns=right), right


def judge(first, second, right):
    """The same steps as `init` takes for a second file, less the outcome."""
    ours, theirs = Columns(first), Columns(second)
    known, offered = (offered_columns(columns, ["y", "site", "fold", "group", "MS"]) for columns in (ours, theirs))
    aliases = aliases_of([NamedVariable(one.name) for one in known])
    for one in known:
        one.rule = one.rule.model_copy(update={"aliases": aliases[one.name]})
    right = {one.name: one.name for one in known if one.name in second} | right
    pairs, found = pair_up(known, theirs, offered), {}
    for pair in pairs:
        is_right = pair.column.name in right.get(pair.wanted.name, "").split("|")
        kind = f"{'applied' if pair.is_sure else 'offered'}, {'right' if is_right else 'wrong'}"
        found[pair.wanted.name, pair.column.name] = kind
    matched = {name for (name, _), kind in found.items() if kind.endswith("right")}
    found |= {(name, other): "missed" for name, other in right.items() if name not in matched}
    if "-v" in sys.argv:
        (entry := DraftedEntry(Extract(path="second"), "the first")).add(pairs, theirs, for_model=False)
        print(*(f"  {kind}: {pair}" for pair, kind in found.items() if "right" not in kind), sep="\n")
        print(*(f"  {line}" for line in (*entry.units, *entry.recode)), sep="\n")
    return Counter(found.values())


if __name__ == "__main__":
    data, counts = Path(sys.argv[1]), {}
    for name, (one, other, text) in NATURAL.items():
        counts[name] = judge(read_table(data / one), read_table(data / other), answers(text))
    for name, (one, text) in SIMULATED.items():
        counts[f"{name}, simulated"] = judge(*simulated(read_table(data / one), text))
    kinds = ["applied, right", "applied, wrong", "offered, right", "offered, wrong", "missed"]
    print(pd.DataFrame(counts).reindex(kinds).fillna(0).astype(int).T.to_string())
