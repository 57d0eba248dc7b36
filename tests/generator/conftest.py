import pytest
from filelock import FileLock

from tests.generator.runs import log_of, start_training


@pytest.fixture(scope="session")
def trained(tmp_path_factory, worker_id):
    """The workdir of the tiny run, never interrupted. Test processes share it, and must not change it."""
    own = tmp_path_factory.getbasetemp()
    workdir = (own if worker_id == "master" else own.parent) / "trained"
    with FileLock(workdir.with_suffix(".lock")):
        if not (workdir / "samples.png").exists():
            assert start_training(workdir).wait() == 0, log_of(workdir)
    return workdir
