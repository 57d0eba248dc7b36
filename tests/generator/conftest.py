import pytest

from tests.generator.runs import log_of, start_training


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """The workdir of the tiny run, never interrupted. Tests must not change it."""
    workdir = tmp_path_factory.mktemp("trained") / "run"
    assert start_training(workdir).wait() == 0, log_of(workdir)
    return workdir
