"""The compile engine, which runs every compiler call of a build.

A *call* is one run of nvcc or of a C or C++ compiler, in a process of its own (`call.py`). nvcc's call is split into
the *stages* that it lists (`listing.py`), which run side by side (`pipeline.py`):

    preprocess, per arch and for the host   reads the project's files, so it runs in place
    cicc, ptxas, cudafe++, host compile     are *actions*: all that they read is handed to them
    fatbinary, assemble, link               are short, and run in place

Sources that a planner has marked share one cudafe++ for their headers (`shared_headers.py`).

The *broker* (`broker.py`) serves the calls of all files and cells. It keeps them within one budget of cores and memory,
and it runs each action once, here or on another machine, and stores the result under a hash of the action. No project
writes to that store, so projects can share it. What only the project can vouch for, which of its files gave which
output, is in the project's own *memo* (`memo.py`). A call that the memo knows runs nothing at all.
"""
