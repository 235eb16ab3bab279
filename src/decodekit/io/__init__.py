"""File access, alignment and binning. Knows no experiment."""
