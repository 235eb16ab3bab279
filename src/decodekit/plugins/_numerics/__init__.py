"""The built-in plugins' array kernels, and their torch training loop."""
