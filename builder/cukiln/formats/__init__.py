"""Parsers for packages, ELF files and GPU code. They only read; the audit decides what is wrong."""
