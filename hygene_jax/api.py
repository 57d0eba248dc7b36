"""The calls that `import hygene_jax` offers. JAX and Matplotlib are imported only when they are needed."""

import logging
import tempfile
import weakref
from collections.abc import Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal

from hygene_jax.interop import as_hypergraphs

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from hygene_jax.evaluation.comparison import Comparison
    from hygene_jax.sampling.generator import Generator


def fit(
    data: Any,
    workdir: str | PathLike[str] | None = None,
    config: str = "custom",
    settings: Mapping[str, Any] | None = None,
    *,
    start_from: str | PathLike[str] | None = None,
    results: bool = True,
) -> Generator:
    """Trains on hypergraphs of any kind or a path (None: the config's own data), or resumes `workdir`.

    `config` is as on the command line, such as "custom:smoke"; `settings` holds dotted keys.
    Without a workdir, a temporary one lasts as long as the generator, which `export` can save.
    A new workdir begins with the weights of `start_from`. Without `results` no samples are left in it.
    """
    if workdir is None:
        scratch = tempfile.TemporaryDirectory(prefix="hygene-")
        generator = fit(data, scratch.name, config, settings, start_from=start_from, results=False)
        weakref.finalize(generator, scratch.cleanup)
        return generator

    from hygene_jax.config import load_config
    from hygene_jax.config.settings import Settings
    from hygene_jax.training.run import train

    if isinstance(data, str | PathLike):
        settings, data = {**(settings or {}), "data.path": str(data)}, None
    hypergraphs = None if data is None else as_hypergraphs(data)
    for line in train(Settings.of(load_config(config, settings)), workdir, hypergraphs, start_from, results):
        logging.getLogger("hygene_jax").info("%s", line)
    return load(workdir)


def load(workdir: str | PathLike[str], checkpoint: Literal["best", "latest"] = "best") -> Generator:
    """The generator in a workdir or an export."""
    from hygene_jax.sampling.generator import Generator

    return Generator(workdir, checkpoint)


def compare(
    generated: Any, reference: Any, train: Any = None, valid: str | None = None, **options: Any
) -> Comparison:
    """All that the `evaluate` command reports, for hypergraphs of any kind. A notebook shows its tables."""
    from hygene_jax.evaluation import comparison

    return comparison.compare(generated, reference, train, valid, **options)


def draw(data: Any, path: str | PathLike[str] | None = None, count: int = 4) -> Figure:
    """A picture of the first few hypergraphs, saved to `path` if there is one."""
    from hygene_jax.evaluation import drawing

    return drawing.draw(data, path, count)
