"""The `cutlass` recipe: CUTLASS's kernel library, through its own generator."""
