import subprocess
import sys

import pytest

from cukiln.backends.local.cluster import Cluster
from cukiln.errors import MachineError

# A scheduler with one worker, in a Python that finds no cukiln among its packages.
WITHOUT_CUKILN = """
import importlib.metadata, sys
import distributed
found = importlib.metadata.Distribution.discover
importlib.metadata.Distribution.discover = lambda **query: (one for one in found(**query) if one.name != "cukiln")
options = dict(n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address="127.0.0.1:0")
with distributed.LocalCluster(**options) as cluster:
    print(cluster.scheduler_address, flush=True)
    sys.stdin.read()
"""


def test_a_scheduler_without_cukiln_is_named():
    command = [sys.executable, "-c", WITHOUT_CUKILN]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as scheduler:
        address = scheduler.stdout.readline().strip()
        with pytest.raises(MachineError, match=r"scheduler at .* has no cukiln\n.*the scheduler and every worker need"):
            Cluster(address)
