"""The few array kernels that core needs. They import nothing else of decodekit."""
