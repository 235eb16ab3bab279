"""A run's tables and record, in memory and on disk."""
