"""Random pairs, triples and quadruples over 32 nodes.

python -m hygene_jax.train --config=configs/erdos_renyi.py
"""

from ml_collections import ConfigDict

from hygene_jax.defaults import generator_config


def get_config(preset: str = "") -> ConfigDict:
    return generator_config(preset, {"data.synthetic": "erdos_renyi"}, paper={"model.eigenvectors": 4})
