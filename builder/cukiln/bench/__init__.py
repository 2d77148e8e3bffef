"""Check and time built kernels on a GPU."""
