# A shrunk logistic regression on a short panel, with logarithms and splines where they earn their place.
max_features: 8
keep_gaps: true
