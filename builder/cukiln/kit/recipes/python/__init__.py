"""The python recipe. It runs on the `local` back end alone, which gives it an environment and the wheel tools."""
