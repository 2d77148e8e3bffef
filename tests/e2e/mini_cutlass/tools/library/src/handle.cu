// The recipe compiles a file of this name.
