"""A whole spec: its keys, their expansion, and the loading of its datasets."""
