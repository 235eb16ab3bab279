"""Array kernels and solvers. No I/O, and no imports from the rest of the package."""
