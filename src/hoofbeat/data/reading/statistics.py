"""Reads SPSS, Stata and SAS files, with their labels, dates and declared codes for missing."""

from typing import Any

import pandas as pd

from hoofbeat.data.cells import cell_text
from hoofbeat.data.labs.values import NOT_MEASURED, is_blank
from hoofbeat.data.names import category_label, tidy
from hoofbeat.data.reading import limits
from hoofbeat.data.reading.typed import read_frame
from hoofbeat.errors import InputError
from hoofbeat.study.extracts import Extract

STATISTICS_SUFFIXES = (".sav", ".zsav", ".dta", ".sas7bdat", ".xpt")
READERS = {
    b"$FL2": "read_sav",
    b"$FL3": "read_sav",
    b"<stata_dta>": "read_dta",
    **{bytes([version, byte_order, 1]): "read_dta" for version in range(104, 116) for byte_order in (1, 2)},
    bytes(12) + b"\xc2\xea\x81\x60": "read_sas7bdat",
    b"HEADER RECORD*******LIB": "read_xport",
}
"""pyreadstat's functions, by the bytes that their files start with."""
_NO_ANSWER = NOT_MEASURED - {"none"} | {"refused", "don't know", "do not know", "not applicable", "no answer"}


def read_statistics(reader: str, extract: Extract) -> pd.DataFrame:
    """A column whose values all have labels holds the labels, and `attrs["codes"]` leads back to the numbers."""
    import pyreadstat

    name, read = extract.path.name, getattr(pyreadstat, reader)
    try:
        _, about = read(extract.path, metadataonly=True, encoding=extract.encoding)
        limits.check_size(name, about.number_rows or 0, about.number_columns)
        frame, about = read(extract.path, dates_as_pandas_datetime=True, encoding=extract.encoding)
        value_labels = _catalogue_labels(extract, about) if reader == "read_sas7bdat" else about.variable_value_labels
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError, OverflowError) as error:
        if isinstance(error, UnicodeError) or "encoding" in str(error) or "character set" in str(error):
            raise InputError(f"{name} does not say how its text is stored. Give its extract an `encoding`.") from None
        raise InputError(f"{name} is a damaged or unfinished SPSS, Stata or SAS file. Export it again.") from None
    columns, codes = {}, {}
    for heading, column in frame.items():
        labels = {code: tidy(label) for code, label in value_labels.get(heading, {}).items() if tidy(label)}
        if about.readstat_variable_types[heading] == "string":
            column = column.mask(column == "")  # a label on text only describes it, as with a diagnosis code
        elif labels and column.dropna().isin(labels).all():
            codes[heading] = {label: cell_text(code) for code, label in labels.items()}
            column = column.map(labels).astype("str")
        elif column.dtype.kind == "f":
            unanswered = [
                code for code, label in labels.items() if is_blank(label) or category_label(label) in _NO_ANSWER
            ]
            column = column.mask(column.isin(unanswered))
            column = column.astype("float32") if about.readstat_variable_types[heading] == "float" else column
        columns[heading] = column
    table = read_frame(pd.DataFrame(columns), extract)
    described = {heading: tidy(label) for heading, label in about.column_names_to_labels.items() if label}
    table.attrs |= {"labels": described, "codes": codes}
    return table


def _catalogue_labels(extract: Extract, about: Any) -> dict[str, dict[Any, str]]:
    """SAS keeps the labels of values in a file of their own."""
    import pyreadstat

    for path in (extract.path.with_suffix(".sas7bcat"), extract.path.with_name("formats.sas7bcat")):
        if path.is_file():
            formats = pyreadstat.read_sas7bcat(path, encoding=extract.encoding)[1].value_labels
            return {heading: formats.get(name, {}) for heading, name in about.variable_to_label.items()}
    return {}
