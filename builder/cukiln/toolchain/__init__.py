"""Lock, fetch and install sources and compilers."""
