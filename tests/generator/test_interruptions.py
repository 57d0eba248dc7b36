"""Real trainers that are killed, signalled, doubled and spread over processes."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

import hygene_jax
from tests.conftest import ROOT
from tests.generator.runs import TINY, latest_weights, log_of, saved_steps, start_training

# The long form of the test is KILLS=20.
KILLS = int(os.environ.get("KILLS", "2"))


@pytest.fixture
def start():
    """Starts trainers, and ends those that a failed test leaves behind."""
    started = []

    def start(*arguments, **options):
        started.append(start_training(*arguments, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def wait_until(condition, process=None):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline and (process is None or process.poll() is None)
        time.sleep(0.002)


def wait_for_a_new_checkpoint(workdir, process):
    before = max(saved_steps(workdir), default=0)
    wait_until(lambda: max(saved_steps(workdir), default=0) > before, process)


def is_saving(workdir):
    return any(workdir.glob("checkpoints/*.orbax-checkpoint-tmp"))


def living_processes(session):
    listing = subprocess.run(
        ["ps", "-e", "-o", "sess=,pid=,stat="], capture_output=True, text=True, check=True
    )
    rows = map(str.split, listing.stdout.splitlines())
    return [int(pid) for owner, pid, state in rows if int(owner) == session and not state.startswith("Z")]


def test_a_run_that_is_interrupted_in_every_way_ends_as_one_that_never_was(trained, tmp_path, start):
    workdir, rng = tmp_path / "run", np.random.default_rng(0)
    for kill in range(KILLS):
        process = start(workdir)
        if kill % 2:
            wait_for_a_new_checkpoint(workdir, process)
            wait_until(lambda: is_saving(workdir), process)
        elif kill % 4:
            time.sleep(rng.uniform(0, 3))
        else:
            wait_for_a_new_checkpoint(workdir, process)
            time.sleep(rng.uniform(0, 0.05))
        process.kill()
        process.wait()
        wait_until(lambda process=process: not living_processes(process.pid))

    process = start(workdir)
    wait_for_a_new_checkpoint(workdir, process)
    process.send_signal(signal.SIGSTOP)
    with pytest.raises(hygene_jax.UserError, match="in use by another trainer"):
        hygene_jax.fit(None, workdir, "tree:smoke", TINY)
    assert hygene_jax.load(workdir).sample(1)[0].num_nodes == 32
    os.killpg(process.pid, signal.SIGINT)
    process.send_signal(signal.SIGCONT)
    assert process.wait() == 130 and f"Saved step {saved_steps(workdir)[-1]}" in log_of(workdir)

    latest = saved_steps(workdir)[-1]
    for file in workdir.glob(f"checkpoints/{latest}/*/**/*"):
        if file.is_file():
            os.truncate(file, file.stat().st_size // 2)
    assert start(workdir).wait() == 0 and "damaged" in log_of(workdir) and "Traceback" not in log_of(workdir)
    assert latest_weights(workdir)[1].tobytes() == latest_weights(trained)[1].tobytes()
    assert (workdir / "samples.jsonl").read_bytes() == (trained / "samples.jsonl").read_bytes()


def test_a_dead_data_worker_gives_a_message_and_leaves_no_process(tmp_path, start):
    workdir = tmp_path / "run"
    process = start(workdir)
    wait_for_a_new_checkpoint(workdir, process)
    (worker,) = set(living_processes(process.pid)) - {process.pid}
    os.kill(worker, signal.SIGKILL)
    assert (
        process.wait() == 1 and "data worker died" in log_of(workdir) and "Traceback" not in log_of(workdir)
    )
    assert not living_processes(process.pid) and np.isfinite(latest_weights(workdir)[1]).all()


@pytest.mark.parametrize("is_killed", [False, pytest.param(True, marks=pytest.mark.long)])
def test_two_processes_train_and_hand_over_to_one_device(tmp_path, start, is_killed):
    """Those that are killed and resumed must also end as one process with as many devices does."""
    changes = {"train.steps": 24}

    def start_pair(workdir):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            flags = [
                f"--coordinator=127.0.0.1:{probe.getsockname()[1]}",
                "--process-count=2",
                "--cpu-devices=2",
            ]
        return [start(workdir, *flags, f"--process-id={index}", changes=changes) for index in range(2)]

    one, two = tmp_path / "one", tmp_path / "two"
    if is_killed:
        lead, other = start_pair(two)
        wait_for_a_new_checkpoint(two, lead)
        other.kill()
        assert lead.wait(120) != 0
    assert [process.wait() for process in start_pair(two)] == [0, 0], log_of(two)
    assert ("Resuming" in log_of(two)) == is_killed and len(hygene_jax.read(two / "samples.jsonl")) == 4
    if is_killed:
        assert start(one, "--cpu-devices=4", changes=changes).wait() == 0
        np.testing.assert_allclose(*(latest_weights(each, idle=False)[1] for each in (two, one)), atol=1e-4)

    assert hygene_jax.load(two).sample(1)[0].num_nodes == 32
    extended = shutil.copytree(two, tmp_path / "extended")
    assert start(extended).wait() == 0 and latest_weights(extended)[0] == TINY["train.steps"]


@pytest.mark.long
def test_two_processes_draw_the_samples_that_one_draws(trained, tmp_path):
    program = "from hygene_jax import sample, sampling as s; import hygene_jax.sampling.generator; "
    program += "s.sampler.WAVE = s.generator.WAVE = 64; sample.main()"
    command = [sys.executable, "-c", program, f"--workdir={trained}", "--count=5"]
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        pair = [
            f"--coordinator=127.0.0.1:{probe.getsockname()[1]}",
            "--process-count=2",
            f"--output={tmp_path}/two.jsonl",
        ]
    flags = [*pair, "--process-id=0"], [*pair, "--process-id=1"], [f"--output={tmp_path}/one.jsonl"]
    processes = [subprocess.Popen([*command, *each], cwd=ROOT) for each in flags]
    assert [each.wait(200) for each in processes] == [0, 0, 0]
    lines = (tmp_path / "two.jsonl").read_text().splitlines()
    assert len(set(lines)) == 5 and lines == (tmp_path / "one.jsonl").read_text().splitlines()


@pytest.mark.long
def test_devices_and_their_batches_give_the_mean_gradient():
    result = subprocess.run(
        [sys.executable, "-m", "tests.generator.two_devices"],
        cwd=ROOT,
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stderr
