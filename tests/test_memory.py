"""What commands set for the process. For the allocator this counts page faults, and takes no times."""

import os
import platform
import subprocess
import sys

import jax
import pytest

from hygene_jax.runtime.compilation import skip_autotuning
from hygene_jax.runtime.memory import keep_freed_memory

PROGRAM = """
import resource
import jax
from hygene_jax.runtime.startup import configure_process

configure_process()
count, places = jax.jit(lambda at: jax.numpy.zeros(2**25).at[at].add(1).sum()), jax.numpy.arange(9)
for _ in range(10):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    count(places).block_until_ready()
    print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")
def test_repeated_calls_do_not_fault_their_scratch_space_in_again():
    environment = os.environ | {"JAX_PLATFORMS": "cpu"}
    output = subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment)
    first, *later = map(int, output.split())
    assert min(later) < first / 10


def test_without_glibc_nothing_is_changed(monkeypatch):
    monkeypatch.setattr(platform, "libc_ver", lambda: ("", ""))  # As on macOS.
    monkeypatch.setattr("ctypes.CDLL", lambda *_: pytest.fail("the allocator was touched"))
    before = dict(jax.config.values)
    keep_freed_memory()
    assert jax.config.values == before


SCOPED = """
import pathlib, sys
import jax
from hygene_jax.runtime.compilation import cached_compilation

def entries_after_compiling(power):
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    jax.jit(lambda x: x**power)(2.0)
    return len(list(pathlib.Path(sys.argv[1]).rglob("*-cache")))

counts, before = [entries_after_compiling(2)], dict(jax.config.values)
with cached_compilation():
    counts.append(entries_after_compiling(3))
print(jax.config.values == before, *counts, entries_after_compiling(4))
"""


def test_the_cache_can_be_held_to_one_block(tmp_path):
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    environment.pop("JAX_COMPILATION_CACHE_DIR", None)
    output = subprocess.check_output([sys.executable, "-c", SCOPED, tmp_path], env=environment, text=True)
    assert output.split() == ["True", "0", "1", "1"]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("", "--xla_gpu_autotune_level=0"),
        ("--a", "--xla_gpu_autotune_level=0 --a"),
        ("--xla_gpu_autotune_level=4",) * 2,
    ],
)
def test_autotuning_is_off_unless_the_user_says(monkeypatch, given, expected):
    monkeypatch.setenv("XLA_FLAGS", given)
    skip_autotuning()
    assert os.environ["XLA_FLAGS"] == expected
