"""Who is in the study, and from when."""
