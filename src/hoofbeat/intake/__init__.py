"""From hospitals' files to a checked, harmonised cohort."""
