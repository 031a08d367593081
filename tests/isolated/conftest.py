import pytest


@pytest.fixture(scope="session")
def scheduler():
    """The address of a Dask cluster on loopback. Its worker's tasks are pickled as for any other."""
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster:
        yield cluster.scheduler_address
