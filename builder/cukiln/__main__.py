from cukiln.cli import main

main()
