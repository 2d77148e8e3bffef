"""Reproducible packaging and build orchestrator for CUDA libraries."""

__version__ = "0.1.0"
