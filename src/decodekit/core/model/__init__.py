"""A pipeline fitted on all trials: saving it, and applying it to new data."""
