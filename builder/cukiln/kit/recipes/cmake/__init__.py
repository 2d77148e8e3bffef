"""The cmake recipe."""
