"""Features from the records in each person's window, which `lookback` decides. Start with `table`.

- Codes: `code_counts`, by the levels in `code_keys`. `icd_change` bridges the change from ICD-9-CM to ICD-10.
- Lab results: `labs` drafts the `lab_rules`, reads each result's `lab_parts`, and judges tests by `lab_findings`.
- Afterwards: `leaks` is the guard, `accounts` counts every record, and `behind` finds the records behind a feature.
"""
