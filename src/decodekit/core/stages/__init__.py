"""The contracts of selectors, denoisers, decoders and metrics."""
