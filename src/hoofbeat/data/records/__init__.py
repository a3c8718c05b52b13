"""From dated records to a cohort."""
