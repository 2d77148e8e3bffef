"""The client's side of a Dask cluster. It connects out, and listens on no port."""

import importlib.metadata
import threading
import uuid
import warnings
from contextlib import suppress
from functools import partial

from cukiln import __version__
from cukiln.backends.local import worker
from cukiln.errors import MachineError
from cukiln.kit import KitError
from cukiln.kit.engine.broker import Work
from cukiln.kit.engine.client import Product
from cukiln.toolchain.sandbox_choice import ALLOW_UNCONFINED, allows_unconfined

CONNECT_SECONDS = 30
_NEEDS_CUKILN = f"the scheduler and every worker need cukiln {__version__}"


def _run_confined(run: str, toolchain: worker.Toolchain, work: Work) -> Product:
    """Run an action on a worker, and only in a sandbox.

    The client writes the provenance, and would not know that a worker had run unconfined.
    """
    if allows_unconfined():
        raise MachineError(f"a worker may not have {ALLOW_UNCONFINED} set")
    return worker.run_action(run, toolchain, work)


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise MachineError("--scheduler needs Dask", "install cukiln with its `cluster` extra") from None
        try:
            self.client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
            self.client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except (OSError, ValueError, RuntimeError) as error:
            raise MachineError(f"no Dask workers at {address}: {error}", "see docs/cluster.md") from None
        self._check_scheduler(address)
        # An action's inputs travel with it, and are used once.
        warnings.filterwarnings("ignore", "Sending large graph")
        self.run_id = uuid.uuid4().hex
        self.slots = 2 * sum(self.client.nthreads().values())  # one running and one queued per thread
        self._closing = threading.Lock()

    def _check_scheduler(self, address: str) -> None:
        """Fail early if the scheduler lacks this cukiln. It unpickles each task, and so imports cukiln."""
        try:
            found = self.client.run_on_scheduler(importlib.metadata.version, "cukiln")
        except ImportError:
            found = None
        if found != importlib.metadata.version("cukiln"):
            self.client.close()
            raise MachineError(
                f"the Dask scheduler at {address} has {f'cukiln {found}' if found else 'no cukiln'}", _NEEDS_CUKILN
            )

    def run(self, toolchain: worker.Toolchain, work: Work) -> Product:
        """Run an action on the cluster. Dask runs it again elsewhere if its worker dies."""
        try:
            task = partial(_run_confined, self.run_id, toolchain, work)
            key = f"cukiln-{work.key[:32]}-{self.run_id}"
            product: Product = self.client.submit(task, key=key, priority=int(work.demand.seconds)).result()
        except Exception as error:  # anything that a worker raised
            raise KitError(f"the cluster failed: {error!r}; {_NEEDS_CUKILN}") from error
        return product

    def close(self) -> None:
        if self._closing.acquire(blocking=False):
            with suppress(OSError):
                self.client.run(worker.end_run, self.run_id, on_error="ignore")
            self.client.close()
