"""Incidence matrices as black-and-white images of one size: rows are nodes, columns hyperedges."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Float

from hygene_jax.errors import UserError
from hygene_jax.hypergraph import Hypergraph

MAX_PIXELS = 2**21


@dataclasses.dataclass(frozen=True)
class Canvas:
    rows: int
    columns: int
    density: float  # The share of white pixels in the rows that training hypergraphs use.

    @classmethod
    def fitting(cls, train: Sequence[Hypergraph], node_counts: Sequence[int]) -> Canvas:
        rows = max(*node_counts, *(hypergraph.num_nodes for hypergraph in train))
        columns = max(hypergraph.num_edges for hypergraph in train)
        if rows * columns > MAX_PIXELS:
            raise UserError(
                f"an image of {rows:,} nodes by {columns:,} hyperedges passes the image baselines' limit of "
                f"{MAX_PIXELS:,} pixels; only hyperpa takes hypergraphs of this size"
            )
        white = sum(hypergraph.num_incidences for hypergraph in train)
        return cls(rows, columns, white / (columns * sum(hypergraph.num_nodes for hypergraph in train) + 1))

    @property
    def prior_logit(self) -> float:
        return math.log(self.density / (1 - self.density))

    def paint(
        self, batch: Sequence[Hypergraph], rng: np.random.Generator
    ) -> Bool[np.ndarray, "batch rows columns"]:
        """Each matrix with its rows and columns shuffled, then padded with black."""
        images = np.zeros((len(batch), self.rows, self.columns), bool)
        for image, each in zip(images, batch, strict=True):
            rows, columns = rng.permutation(each.num_nodes), rng.permutation(each.num_edges)
            image[rows[each.members], columns[each.owners]] = True
        return images


def to_hypergraph(image: Float[np.ndarray, "nodes columns"]) -> Hypergraph:
    """Keeps as many of the brightest pixels as the image has brightness, and drops empty rows and columns.

    On a sharp image that is a threshold at 0.5, which on a blurred one would leave nothing.
    """
    brightest = np.argsort(-image, axis=None, kind="stable")[: max(round(float(image.sum())), 1)]
    white = np.zeros(image.shape, bool)
    white.flat[brightest] = True
    white = white[white.any(axis=1)][:, white.any(axis=0)]
    nodes, edges = white.nonzero()
    return Hypergraph.from_incidences(nodes, edges, len(white), len(white.T))
