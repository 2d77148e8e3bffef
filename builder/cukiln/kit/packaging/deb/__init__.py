"""Debian packages from the staged trees. No dpkg is needed, so they are made the same way on every back end."""
