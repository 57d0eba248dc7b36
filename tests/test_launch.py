"""The launch scripts against stand-ins, on a PATH that holds no real gcloud, srun or pip."""

import json
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import ROOT

runs_workers = pytest.mark.skipif(sys.platform != "linux", reason="TPU workers run Linux")

TOOLS = "awk bash cat dirname env flock gzip ln mkdir mktemp rm sleep tail tar touch true".split()  # noqa: SIM905
AWKWARD = ["--config=my configs/it's.py", '--config.data.path=a  "b" $(touch hacked) `x`; *\\\né', ""]
ON_BUCKET = [*AWKWARD, "--workdir=gs://stand-in/run 1"]

RECORDING = """
import argparse, json, os, pathlib, shutil, signal, subprocess, sys, time
world, arguments = pathlib.Path(os.environ["WORLD"]), sys.argv[1:]
def record(name):
    with (world / f"{name}.calls").open("a") as file:
        file.write(json.dumps(arguments) + "\\n")
"""

# Takes the next of the endings listed for it: a status, "wait" for a signal, or "preempted".
TRAINER = """
record("trainer")
assert pathlib.Path("hygene_jax/workdir.py").exists()
name = next((a[-1] for a in arguments if a.startswith("--process-id=")), os.environ["HOME"][-1])
plan = world / f"endings{name}"
ending, *later = (plan.read_text().split() if plan.exists() else []) or ["0"]
plan.write_text(" ".join(later))
signal.signal(signal.SIGTERM, lambda *_: (record("saved"), sys.exit(143)))
print("training", name, flush=True)
if "--output=out/new.jsonl" in arguments and name == "1":
    os.mkdir("out"), pathlib.Path("out/new.jsonl").touch()
if ending == "wait":
    time.sleep(120)
if ending in ("preempted", "deleted"):
    (world / "states").write_text("SUSPENDING SUSPENDING SUSPENDED" if ending == "preempted" else "")
    sys.exit(255)
sys.exit(int(ending))
"""

# Accepts only flags in gcloud's reference, and runs commands in the home folders of two "workers".
GCLOUD = """
record("gcloud")
if arguments[:3] == ["storage", "cp", "--recursive"]:
    sys.exit(not os.path.exists(arguments[3]) or "cp" in os.environ.get("FLAKY", "").split())
assert arguments[:2] == ["compute", "tpus"]
action = " ".join(arguments[2:4])
parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("names", nargs="*")
required, switches = {
    "queued-resources create": (["node-id", "accelerator-type", "runtime-version"], ["spot"]),
    "queued-resources list": (["format"], []),
    "queued-resources delete": ([], ["force"]),
    "tpu-vm scp": (["worker"], []),
    "tpu-vm ssh": (["worker", "command"], []),
}[action]
for flag in ["zone", *required]:
    parser.add_argument(f"--{flag}", required=True)
for flag in ["quiet", *switches]:
    parser.add_argument(f"--{flag}", action="store_true")
flags = parser.parse_args(arguments[4:])
file, homes = world / "states", [world / "worker0", world / "worker1"]
states = file.read_text().split()
# Each of the actions in FLAKY fails at every other call.
if arguments[3] in os.environ.get("FLAKY", "").split():
    calls = map(json.loads, (world / "gcloud.calls").read_text().splitlines())
    if sum(call[3] == arguments[3] for call in calls) % 2:
        sys.exit("ERROR: the service is unavailable")
if action.endswith("list"):
    print("pod-2\\tACTIVE" + (f"\\npod\\t{states[0]}" if states else ""))
    file.write_text(" ".join(states[1:] or states))
elif action.endswith("create"):
    assert not states, "exists already"
    file.write_text(os.environ.get("QUEUE", "WAITING_FOR_RESOURCES PROVISIONING ACTIVE"))
    for home in homes:
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir()
elif action.endswith("delete"):
    assert flags.force or states != ["ACTIVE"]
    file.write_text("")
elif action.endswith("scp"):
    assert (states, flags.worker, flags.names[-1]) == (["ACTIVE"], "all", "pod:~/")
    for home in homes:
        for source in flags.names[:-1]:
            shutil.copy(source, home)
else:
    assert (flags.worker, flags.names) == ("all", ["pod"])
    command = ["bash", "-c", flags.command]
    shells = [subprocess.Popen(command, cwd=home, env=os.environ | {"HOME": str(home)}) for home in homes]
    sys.exit(next(filter(None, [shell.wait() for shell in shells]), 0))
"""

INSTALLER = """
record("installer")
if "venv" in arguments and not os.path.exists("venv"):
    os.makedirs("venv/bin")
    os.symlink(world / "bin/python", "venv/bin/python")
"""

SRUN = """
record("srun")
parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("--label", action="store_true")
parser.add_argument("--kill-on-bad-exit", choices="01")
parser.add_argument("--cpus-per-task", type=int)
parser.add_argument("command", nargs=argparse.REMAINDER)
sys.exit(subprocess.call(parser.parse_args().command))
"""


class World:
    def __init__(self, folder):
        self.folder, programs = folder, folder / "bin"
        programs.mkdir()
        for tool in filter(shutil.which, TOOLS):
            (programs / tool).symlink_to(shutil.which(tool))
        stand_ins = {"python": TRAINER, "python3": INSTALLER, "gcloud": GCLOUD, "srun": SRUN}
        for name, body in (stand_ins | {"scontrol": "record('scontrol')"}).items():
            (programs / name).write_text(f"#!{Path(sys.executable).resolve()} -IS{RECORDING}{body}")
            (programs / name).chmod(0o755)
        (folder / "states").touch()
        self.variables = {"PATH": str(programs), "WORLD": str(folder), "HOME": str(folder / "home0")}
        self.variables |= {
            "TPU_NAME": "pod",
            "TPU_ZONE": "zone-a",
            "TPU_TYPE": "v4-16",
            "TPU_RUNTIME": "base",
        }
        self.variables |= {"TPU_POLL_SECONDS": "0", "PORT": "99", "SLURM_JOB_ID": "7", "LC_ALL": "C.UTF-8"}

    def plan(self, *endings):
        for worker, ending in enumerate(endings):
            (self.folder / f"endings{worker}").write_text(ending)

    def start(self, script, *arguments, **variables):
        command = [ROOT / "launch" / script, *arguments]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, cwd=ROOT, env=self.variables | variables, **options)

    def run(self, script, *arguments, **variables):
        process = self.start(script, *arguments, **variables)
        output, _ = process.communicate(timeout=100)
        return process.returncode, output

    def calls(self, name):
        file = self.folder / f"{name}.calls"
        return list(map(json.loads, file.read_text().splitlines())) if file.exists() else []

    def requests(self):
        return [call[3] for call in self.calls("gcloud") if call[3] in ("create", "delete")]


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


def wait_for_both_trainers(process):
    lines = (line for line in process.stdout if "training" in line)
    output = ""
    while output.count("training") < 2:
        output += next(lines)


def test_scripts_pass_shellcheck():
    program = Path(sys.executable).with_name("shellcheck")
    result = subprocess.run([program, *(ROOT / "launch").glob("*.sh")], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@runs_workers
def test_tpu_run_resumes_after_preemption_and_maintenance(world):
    world.plan("preempted 143 0", "134 143 0")
    status, output = world.run("tpu.sh", "run", *ON_BUCKET, TPU_SPOT="1")
    assert status == 0, output
    assert "training 0" in output
    assert "training 1" in output
    assert world.calls("trainer") == [["-m", "hygene_jax.train", "--cluster=gcetpu", *ON_BUCKET]] * 6
    assert all("--spot" in call for call in world.calls("gcloud") if call[3] == "create")
    assert "jax[tpu]" in world.calls("installer")[-1]
    assert world.run("tpu.sh", "delete")[0] == 0
    assert world.requests() == ["create", "delete", "create", "delete"]
    assert not list(world.folder.rglob("hacked"))


@pytest.mark.parametrize(
    ("endings", "expected", "starts"),
    [(["134", "1"], 1, 1), (["deleted"], 255, 1), (["134 134 134"], 134, 2)],
)
@runs_workers
def test_tpu_run_gives_up_on_errors_deletion_and_endless_crashes(world, endings, expected, starts):
    world.plan(*endings)
    status, output = world.run("tpu.sh", "run", "--workdir", "gs://stand-in/run", TPU_RESTARTS="1")
    assert (status, len(world.calls("trainer")), world.requests()) == (expected, 2 * starts, ["create"]), (
        output
    )


@runs_workers
def test_tpu_run_outlasts_failed_calls_of_gcloud(world):
    (world.folder / "states").write_text("SUSPENDED")
    status, output = world.run("tpu.sh", "run", *ON_BUCKET, FLAKY="list create delete scp")
    assert (status, len(world.calls("trainer"))) == (0, 2), output


@runs_workers
def test_tpu_trainers_are_not_started_twice_and_save_when_stopped(world):
    world.plan("wait", "wait")
    with world.start("tpu.sh", "run", *ON_BUCKET) as run:
        wait_for_both_trainers(run)
        repeats = [world.run("tpu.sh", "install"), world.run("tpu.sh", "start", *ON_BUCKET)]
        assert world.run("tpu.sh", "stop")[0] == 0
        assert run.wait(timeout=100) == 130
    assert all(status == 0 and "running here already" in output for status, output in repeats)
    assert len(world.calls("trainer")) == len(world.calls("saved")) == 2


@runs_workers
@pytest.mark.parametrize(("flaky", "expected"), [("", 0), ("cp", 1)])
def test_tpu_samples_reach_the_bucket_or_the_run_fails(world, flaky, expected):
    arguments = ["--workdir=gs://stand-in/run/", "--output=out/new.jsonl"]
    status, output = world.run("tpu.sh", "run", *arguments, HYGENE_COMMAND="sample", FLAKY=flaky)
    assert world.calls("trainer") == [["-m", "hygene_jax.sample", "--cluster=gcetpu", *arguments]] * 2
    [(*_, file, folder)] = [call for call in world.calls("gcloud") if call[0] == "storage"]
    assert (status, file) == (expected, "code/out/new.jsonl"), output
    assert folder.startswith("gs://stand-in/run/samples-") and folder in output


def test_tpu_refusals(world):
    for arguments, variables, message in [
        (["run", "--workdir=runs/local"], {}, "gs://"),
        (["run", "--workdir=gs://stand-in/run", "--output=new.jsonl"], {"HYGENE_COMMAND": "sample"}, "out/"),
        (["launch"], {}, "usage"),
        (["delete", "--dry-run"], {}, "usage"),
        (["create"], {"TPU_ZONE": ""}, "TPU_ZONE"),
    ]:
        status, output = world.run("tpu.sh", *arguments, **variables)
        assert status != 0
        assert message in output
    assert not world.calls("gcloud")
    status, output = world.run("tpu.sh", "run", *ON_BUCKET, QUEUE="FAILED")
    assert (status, world.calls("trainer")) == (2, [])
    assert "pod is FAILED" in output


@pytest.mark.parametrize(("ending", "requeues"), [(0, []), (1, []), (143, [["requeue", "7"]])])
def test_slurm_requeues_only_after_a_save_on_sigterm(world, ending, requeues):
    world.plan(str(ending))
    assert world.run("slurm.sh", *AWKWARD, SLURM_CPUS_PER_TASK="3")[0] == ending
    assert world.calls("trainer") == [["-m", "hygene_jax.train", "--cluster=slurm", *AWKWARD]]
    assert "--cpus-per-task=3" in world.calls("srun")[0]
    assert world.calls("scontrol") == requeues


def test_local_starts_each_process(world):
    assert world.run("local.sh", "3", "2", *AWKWARD)[0] == 0
    shared = ["-m", "hygene_jax.train", "--coordinator=127.0.0.1:99", "--process-count=3"]
    expected = [[*shared, f"--process-id={index}", "--cpu-devices=2", *AWKWARD] for index in range(3)]
    assert sorted(world.calls("trainer")) == expected


def test_local_ends_with_the_first_failure(world):
    world.plan("wait", "3")
    assert world.run("local.sh", "2", "1")[0] == 3


def test_local_passes_a_signal_on_and_waits(world):
    world.plan("wait", "wait")
    with world.start("local.sh", "2", "1") as launcher:
        wait_for_both_trainers(launcher)
        launcher.send_signal(signal.SIGTERM)
        assert launcher.wait(timeout=100) == 143
    assert len(world.calls("saved")) >= 2


@pytest.mark.parametrize(
    ("script", "leading", "lines"), [("tpu.sh", ["run"], 6), ("slurm.sh", [], 1), ("local.sh", ["2", "1"], 2)]
)
def test_a_dry_run_prints_commands_and_runs_none(world, script, leading, lines):
    argument = '--workdir=gs://stand-in/it\'s a "run"'
    status, output = world.run(script, "--dry-run", *leading, argument)
    assert (status, len(output.splitlines())) == (0, lines), output
    words = shlex.split(output)
    remote = [part for word in words if word.startswith("--command=") for part in shlex.split(word)]
    assert argument in words + remote
    assert not list(world.folder.glob("*.calls"))
