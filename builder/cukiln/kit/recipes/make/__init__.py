"""The make recipe, which also runs a configure script."""
