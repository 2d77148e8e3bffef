"""Where packages are built. Each back end is the module of its name, with a `create(session)` function."""

import importlib

from cukiln.backends.base import Backend, Session
from cukiln.matrix.support import BackendName


def open_backend(name: BackendName, session: Session) -> Backend:
    backend: Backend = importlib.import_module(f"cukiln.backends.{name}").create(session)
    return backend
