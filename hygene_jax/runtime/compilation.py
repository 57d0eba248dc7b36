"""Shortening compilation."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
from jax.experimental.compilation_cache.compilation_cache import reset_cache

_AUTOTUNING = "--xla_gpu_autotune_level"


def enable_cache() -> dict[str, Any]:
    """Uses a folder of the user's own, as entries are executable, unless JAX has been given one.

    This holds for the whole process, so it is for commands. Returns the settings that it replaced.
    """
    if jax.config.values["jax_compilation_cache_dir"] is not None:
        return {}
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return _configure(
        jax_compilation_cache_dir=str(home / "hygene-jax" / "compiled"),
        jax_persistent_cache_min_compile_time_secs=0.2,
        # With a limit JAX also locks the folder, so that no process reads a half-written entry.
        jax_compilation_cache_max_size=2**30,
    )


def quick_options() -> dict[str, Any]:
    """For a large program on the CPU. It then compiles a quarter sooner, and runs no slower."""
    if jax.default_backend() != "cpu":
        return {}
    return {
        "xla_backend_optimization_level": 0 if jax.config.values["jax_disable_most_optimizations"] else 1,
        "xla_cpu_opt_preset": "CPU_OPT_PRESET_FAST_COMPILE",
        "xla_cpu_parallel_codegen_split_count": 2,
        "xla_llvm_disable_expensive_passes": True,
    }


def skip_autotuning() -> None:
    """On a GPU, the search for the fastest kernels takes longer than most trainings. A user's flag wins."""
    if _AUTOTUNING not in (flags := os.environ.get("XLA_FLAGS", "")):
        os.environ["XLA_FLAGS"] = f"{_AUTOTUNING}=0 {flags}".strip()


@contextlib.contextmanager
def cached_compilation() -> Iterator[None]:
    """The cache for one block or decorated function, after which JAX's settings are as before."""
    replaced = enable_cache()
    try:
        yield
    finally:
        if replaced:
            _configure(**replaced)


def _configure(**settings: Any) -> dict[str, Any]:
    replaced = {name: jax.config.values[name] for name in settings}
    for name, value in settings.items():
        jax.config.update(name, value)
    reset_cache()  # JAX keeps a cache open, whatever the settings say later.
    return replaced
