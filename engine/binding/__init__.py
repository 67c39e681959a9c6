"""Arrow data that comes with a statement: the values of its parameters, or rows to load."""
