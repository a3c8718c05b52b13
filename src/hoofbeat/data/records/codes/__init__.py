"""What codes mean: their spelling, the cells that hold them, lists of them, and the two revisions of the ICD."""
