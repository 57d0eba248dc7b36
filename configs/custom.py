"""Your own hypergraphs: a collection of small ones, or a single large one.

python -m hygene_jax.train --config=configs/custom.py --config.data.path=FILE
"""

from ml_collections import ConfigDict

from hygene_jax.defaults import generator_config


def get_config(preset: str = "") -> ConfigDict:
    return generator_config(preset, {})
