"""Finding plugins, and turning an entry of a spec into one with validated parameters."""
