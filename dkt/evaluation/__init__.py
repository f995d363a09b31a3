"""How good a model is: the split, metrics, the search for settings, and promotion."""
