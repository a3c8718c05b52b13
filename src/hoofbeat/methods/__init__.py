"""scikit-learn estimators: preparation, selectors and learners."""
