"""One self-contained HTML page on a run. Each module here shapes one section's data."""
