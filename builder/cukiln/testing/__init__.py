"""`cukiln test`: install a built cell as a user would, load it, link against it, and run the matrix's commands."""
