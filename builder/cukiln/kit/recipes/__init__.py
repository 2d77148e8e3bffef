"""What to build: one package for each kind of project. A source package holds only the recipes that it runs."""
