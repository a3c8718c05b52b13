"""Simulates the demo's patients, and writes them as each hospital would export them."""

from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd

NEW_PATIENTS = "new-patients.csv"
_CRP_DETECTION_LIMIT = 0.6
_SHARE_NOT_MEASURED = 0.05


def write_demo(folder: Path) -> Path:
    """Returns the study file. Files that are there are left alone, since the user may have edited them."""
    rng = np.random.default_rng(0)
    texts = {
        "north.csv": _north(_patients(rng, "N", 400, mean_age=51)),
        "south.csv": _south(_patients(rng, "S", 300, mean_age=53)),
        "east.csv": _east(_patients(rng, "E", 300, mean_age=62)),
        NEW_PATIENTS: _north(_patients(rng, "P", 100, mean_age=51).drop(columns="diagnosis")),
        "study.yaml": (files("hoofbeat.demo") / "study.yaml").read_text(encoding="utf-8"),
    }
    folder.mkdir(exist_ok=True)
    for name, text in texts.items():
        if not (folder / name).exists():
            (folder / name).write_text(text, encoding="utf-8", newline="")
    return folder / "study.yaml"


def _patients(rng: np.random.Generator, prefix: str, count: int, mean_age: float) -> pd.DataFrame:
    """In SI units. Platelets and age say nothing about the disease, and only half the cases have the antibody."""
    case = rng.random(count) < 0.3
    seropositive = rng.random(count) < np.where(case, 0.5, 0.06)
    female = rng.random(count) < np.where(case, 0.85, 0.6)
    labs = pd.DataFrame(
        {
            "anti_ssa": rng.lognormal(1.5 + 2.0 * seropositive, 0.6).round(1),
            "globulin": rng.normal(28 + 3.0 * case + 2.0 * seropositive, 4).round(),
            "albumin": rng.normal(43 - 1.5 * case, 3.5).round(),
            "haemoglobin": rng.normal(146 - 14 * female - 6 * case, 11).round(),
            "crp": rng.lognormal(0.8 + 0.45 * case, 0.9).round(1),
            "creatinine": rng.lognormal(np.log(84 - 16 * female), 0.18).round(),
            "platelets": rng.normal(255, 55, count).clip(60).round(),
        }
    )
    people = {
        "patient_id": [f"{prefix}{number:04}" for number in range(1, count + 1)],
        "diagnosis": np.where(case, "case", "control"),
        "age": rng.normal(mean_age, 12, count).clip(18, 89).round(),
        "sex": np.where(female, "F", "M"),
        "dry_eyes": np.where(rng.random(count) < np.where(case, 0.65, 0.3), "yes", "no"),
    }
    return pd.DataFrame(people).join(labs.mask(rng.random(labs.shape) < _SHARE_NOT_MEASURED))


def _north(patients: pd.DataFrame) -> str:
    crp = patients["crp"].astype(object).mask(patients["crp"] < _CRP_DETECTION_LIMIT, f"<{_CRP_DETECTION_LIMIT}")
    units = {"globulin": "g/L", "albumin": "g/L", "haemoglobin": "g/L", "crp": "mg/L", "creatinine": "µmol/L"}
    headers = {name: f"{name} ({unit})" for name, unit in (units | {"platelets": "10^9/L"}).items()}
    return patients.assign(crp=crp).rename(columns=headers).to_csv(index=False, float_format="%g")


def _south(patients: pd.DataFrame) -> str:
    in_us_units = {name: patients[name] / 10 for name in ("globulin", "albumin", "haemoglobin", "crp")}
    in_us_units["creatinine"] = (patients["creatinine"] / 88.4).round(2)
    names = ["MRN", "Dx", "Age", "Gender", "DryEyes", "AntiSSA", "GLOB", "ALB", "HGB", "CRP", "SCr", "PLT (10^3/uL)"]
    return patients.assign(**in_us_units).set_axis(names, axis=1).to_csv(index=False, float_format="%g", na_rep="N/A")


def _east(patients: pd.DataFrame) -> str:
    names = ["Fall", "Diagnose", "Alter", "Geschlecht", "Trockene Augen", "Anti-SSA", "Globulin [g/l]", "Albumin [g/l]"]
    names += ["Hb [mmol/l]", "CRP [mg/l]", "Kreatinin [µmol/l]", "PLT [/nl]"]
    table = patients.assign(haemoglobin=(patients["haemoglobin"] / 16.114).round(1)).set_axis(names, axis=1)
    return table.to_csv(index=False, sep=";", decimal=",", float_format="%g")
