"""Readers of the file formats behind the built-in datasets."""
