"""Learn from hypergraphs and generate new ones like them."""

from hygene_jax.api import fit, load
from hygene_jax.errors import UserError
from hygene_jax.formats import read, write
from hygene_jax.hypergraph import Hypergraph

__all__ = ["Hypergraph", "UserError", "fit", "load", "read", "write"]
