"""Views of results: for a terminal, Markdown and HTML."""
