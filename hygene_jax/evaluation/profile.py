"""Everything that the metrics read from one hypergraph, worked out on first use and kept."""

import dataclasses
import functools
from typing import Any

import numpy as np
from jaxtyping import Float

from hygene_jax.errors import UserError
from hygene_jax.evaluation import centrality, communities, spectrum, structure
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.interop import as_hypergraphs


@dataclasses.dataclass(eq=False)
class Profile:
    hypergraph: Hypergraph

    @functools.cached_property
    def distinct(self) -> Hypergraph:
        return self.hypergraph.merge_repeats()[0]

    @functools.cached_property
    def merged(self) -> Profile:
        return self if self.distinct.num_edges == self.hypergraph.num_edges else Profile(self.distinct)

    @functools.cached_property
    def spectrum(self) -> Float[np.ndarray, " bins"]:
        return spectrum.histogram(self.hypergraph)

    @functools.cached_property
    def centralities(self) -> centrality.Centralities:
        return centrality.centralities(self.hypergraph)

    @functools.cached_property
    def cliques(self) -> structure.CliqueStatistics:
        return structure.clique_statistics(self.distinct)

    @functools.cached_property
    def lowest_eigenvalues(self) -> Float[np.ndarray, " 20"]:
        return spectrum.lowest_eigenvalues(self.distinct)

    @functools.cached_property
    def intersections(self) -> Float[np.ndarray, " counts"]:
        """At k, how many pairs of hyperedges share exactly k >= 1 nodes."""
        return structure.co_occurrences(self.hypergraph.incidence_matrix().T)[2]

    @functools.cached_property
    def pair_degrees(self) -> Float[np.ndarray, " counts"]:
        """At k, how many pairs of nodes share exactly k >= 1 hyperedges, repeats counted."""
        return structure.co_occurrences(self.hypergraph.incidence_matrix().tocsr())[2]

    @functools.cached_property
    def modularity(self) -> float:
        return communities.modularity(self.hypergraph, communities.louvain(self.hypergraph))

    @functools.cached_property
    def singular_values(self) -> Float[np.ndarray, " 10"]:
        return spectrum.top_singular_values(self.hypergraph)

    @functools.cached_property
    def nesting(self) -> float:
        return structure.nesting(self.hypergraph)

    @functools.cached_property
    def distances(self) -> np.ndarray:
        return structure.distance_counts(self.distinct)

    def rewired(self, rng: np.random.Generator) -> Profile:
        """A draw from the null model."""
        null = Profile(structure.rewire(self.hypergraph, rng))
        if self.distinct.num_edges < self.hypergraph.num_edges:
            # Rewiring turns repeats into distinct hyperedges. Measures that merge repeats would find
            # that far too easy to beat, so their null model merges first.
            null.distinct = structure.rewire(self.distinct, rng).merge_repeats()[0]
        return null


# Whatever `interop.as_hypergraphs` takes, or profiles, which save measuring their hypergraphs again.
Collection = Any


def profiles(collection: Collection, role: str = "given") -> list[Profile]:
    items = [collection] if isinstance(collection, Profile) else collection
    if not isinstance(items, list | tuple) or not all(isinstance(x, Profile | Hypergraph) for x in items):
        items = as_hypergraphs(collection)
    if not items:
        raise UserError(f"the {role} set holds no hypergraphs")
    return [item if isinstance(item, Profile) else Profile(item) for item in items]
