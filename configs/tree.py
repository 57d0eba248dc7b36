"""Trees of 32 nodes, with hyperedges of two to four.

python -m hygene_jax.train --config=configs/tree.py
"""

from ml_collections import ConfigDict

from hygene_jax.defaults import generator_config


def get_config(preset: str = "") -> ConfigDict:
    return generator_config(preset, {"data.synthetic": "tree"})
