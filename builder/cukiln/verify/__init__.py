"""Rebuild cells under other conditions, and trace any difference."""
