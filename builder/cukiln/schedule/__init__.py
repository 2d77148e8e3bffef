"""What runs when and where: the compile steps of all cells, the compile cache, and the cluster."""
