"""The compile engine, which runs every compiler call of a build.

A *call* is one run of nvcc or of a C or C++ compiler, in a process of its own (`call.py`). nvcc lists the *stages* of
its call. Each becomes a *job* (`graph.py`), and the jobs run side by side (`pipeline.py`):

    preprocess, per arch and for the host   reads the project's files, so it runs in place
    cicc, ptxas, cudafe++, host compile     are *actions*: all that they read is handed to them (`actions.py`)
    fatbinary, assemble, link               are short, and run in place

There are two caches, kept apart because they can be trusted differently:

- The *broker* (`broker.py`) serves the calls of all files and cells. It runs each action, here or on another machine,
  and stores the result under a cache key that it computes from the command and the inputs' contents. No project can
  write to that store, so all projects share it.
- Only a project's own build can say which files its compiler looked at (`inputs.py`). Those lists are *manifests*, as
  in ccache's direct mode, and each project has its own store for them (`manifest.py`). A call whose manifest still
  matches runs nothing at all, and for GCC it is answered by a running server (`replay.py`).

The broker also hands out the *job slots*, which keep all compilers within the run's cores and memory (`budget.py`).
It runs actions that start with the same headers in forks of one process, which has parsed them (`snapshots.py`).
"""
