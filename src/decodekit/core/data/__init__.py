"""The container, its target, and the contract of a dataset with the keys that all share."""
