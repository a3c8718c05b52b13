"""Whether new patients differ from those that a model was developed on."""
