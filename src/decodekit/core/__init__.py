"""Containers, plugin contracts, the spec, the evaluation loop and results."""
