"""Turn an installed tree into the file lists of packages, and into debs."""
