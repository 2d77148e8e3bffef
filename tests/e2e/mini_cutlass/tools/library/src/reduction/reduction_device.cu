int reductions() { return 0; }
