"""Compiler command lines: how they are parsed, how a cell changes them, and the toolkit that a build sees."""
