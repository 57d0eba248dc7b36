"""Settings for the whole process. Commands make them; `fit` and `load` leave their caller's alone."""

from hygene_jax.runtime.compilation import enable_cache, skip_autotuning
from hygene_jax.runtime.memory import keep_freed_memory


def configure_process() -> None:
    """Call it before JAX first computes, and so before `distributed.start`."""
    keep_freed_memory()
    skip_autotuning()
    enable_cache()
