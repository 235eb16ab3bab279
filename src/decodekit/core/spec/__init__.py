"""From a YAML file or a dict to validated, expanded choices of plugins."""
