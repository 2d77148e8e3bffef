"""The back ends, where packages are built. Each is a subpackage of that name with a `create` function."""

import importlib
import inspect
from collections.abc import Mapping

from cukiln.backends.base import Backend, Session
from cukiln.errors import InputError
from cukiln.matrix.support import BackendName


def open_backend(name: BackendName, session: Session, options: Mapping[str, object] | None = None) -> Backend:
    """Create the back end of this name. `options` are its own; those that are not set are ignored."""
    create = importlib.import_module(f"cukiln.backends.{name}").create
    given = {option: value for option, value in (options or {}).items() if value}
    if unknown := given.keys() - inspect.signature(create).parameters.keys():
        raise InputError(
            f"the {name} back end has no --{min(unknown)}", "`cukiln build --help` says which back end has that option"
        )
    backend: Backend = create(session, **given)
    return backend
