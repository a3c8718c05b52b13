# A card of whole points at round cut-offs, with a table from total to risk.
max_features: 5
keep_gaps: true
