"""Read and validate matrix.yaml, and expand it into cells."""
