"""Features from the records in each person's look-back window."""
