"""The optional sections of matrix.yaml, one per module."""
