"""A matrix as CI jobs and workflows."""
