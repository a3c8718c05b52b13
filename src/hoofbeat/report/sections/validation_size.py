"""Whether there were enough patients to validate a frozen model."""

from hoofbeat.report.blocks import Block, Heading, Table, Text, table_of
from hoofbeat.report.results import Results
from hoofbeat.report.wording import listed
from hoofbeat.validation.analysis import Validation
from hoofbeat.validation.measures.population import shift_risk
from hoofbeat.validation.measures.validation_size import WIDTHS, sizes_for

_NAMES = {
    "auc": "the AUC",
    "observed_over_expected": "observed over expected",
    "calibration_slope": "the calibration slope",
    "net_benefit": "net benefit",
}


def needed_to_validate(validation: Validation) -> dict[str, int]:
    """Riley's formulas need risks that fit the sample's share of cases, which those at a `prevalence` do not."""
    main, threshold = validation.main, validation.threshold
    if main.corrected and main.has_curves:
        threshold = float(shift_risk(threshold, main.assumed_share, main.case_share))
    return sizes_for(main.on_sample_scale, main.measures["auc"].value, threshold)


def verdict(results: Results) -> tuple[bool, str]:
    """Whether they are enough for every measure, and a sentence that says for which."""
    validation = results.validation
    if not (sizes := needed_to_validate(validation)):
        return False, "Without both cases and controls, no number of patients is enough to validate it."
    patients, most = validation.count_patients(validation.main_rows), max(sizes.values())
    if patients >= most:
        return True, f"These {patients:,} patients reach Riley's minimum of {most:,} for a validation."
    met = [name for key, name in _NAMES.items() if sizes[key] <= patients]
    enough = f" They are enough for {listed(met)}." * bool(met)
    return False, f"These {patients:,} patients fall short of Riley's minimum of {most:,} for a validation.{enough}"


def validation_size(results: Results) -> list[Block]:
    text = verdict(results)[1]
    if not (sizes := needed_to_validate(results.validation)):
        return [Heading("Sample size"), Text(text)]
    rows = [
        {"Measure": name[0].upper() + name[1:], "Width of the interval": WIDTHS[key], "Patients needed": sizes[key]}
        for key, name in _NAMES.items()
    ]
    text += (
        " The figures follow from these patients' share of cases, risks and AUC (Riley and others 2021,"
        " doi:10.1002/sim.9025). A smaller sample gives wider intervals, and still counts when results are pooled."
    )
    caption = "Patients needed for a 95% interval of this width. Net benefit is standardised, and at the threshold."
    return [Heading("Sample size"), Text(text), Table("sample_size", caption, table_of(rows), digits=1)]
