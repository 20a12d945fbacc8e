"""How the time and memory of a first call grow with the size of a source or a model."""
