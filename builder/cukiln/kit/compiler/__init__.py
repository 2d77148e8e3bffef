"""Compiler command lines: how they are read, how a cell changes them, and the toolkit that a build is shown."""
