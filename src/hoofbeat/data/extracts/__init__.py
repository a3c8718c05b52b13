"""Tables with one row for each patient or visit, made into a cohort."""
