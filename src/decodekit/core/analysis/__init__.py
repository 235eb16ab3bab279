"""The contract of an analysis, and cross-validated decoding from its tasks to its tables."""
