"""Three simulated hospitals, to try the whole job without patient data."""
