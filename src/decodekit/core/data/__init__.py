"""From what a dataset plugin returns to the `Trials` that a spec asks for."""
