"""A simplicial complex is learnt from a small part of it, which implies the rest.

That part is its *facets*, the hyperedges that lie in no other. If every clique is a hyperedge, its pairs do
too. Growth alone would have to get each of a hyperedge's subsets right by a decision of its own.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Int

from hygene_jax.datasets.census import Implied
from hygene_jax.hypergraph import Hypergraph, offsets_of, ranges, subsets

Layer = Int[np.ndarray, "hyperedges size"]


def shortest_part(complexes: Sequence[Hypergraph], implied: Implied) -> Implied:
    """`implied` by the facets, or by the pairs if those are less to learn and say as much."""
    options = implied._replace(by="facets"), implied._replace(by="pairs")
    facets, pairs = (sum(condensed(each, way).num_incidences for each in complexes) for way in options)
    return options[pairs < facets and all(_is_of_cliques(each, implied.largest) for each in complexes)]


def condensed(whole: Hypergraph, implied: Implied) -> Hypergraph:
    """Of a component. Hyperedges of one node stay, unless every node has one."""
    if implied.by == "pairs":
        is_implied = (whole.sizes > 2) | ((whole.sizes == 1) & (implied.smallest == 1 < whole.num_nodes))
    else:
        is_implied = np.isin(whole.edge_codes, whole.rest_codes()) & (whole.sizes >= implied.smallest)
    return whole.take_edges(np.flatnonzero(~is_implied))


def completed(part: Hypergraph, implied: Implied) -> Hypergraph:
    """A hyperedge beyond the data's largest gets no subsets, which could be billions."""
    layers = list(_cliques(part, implied.largest)) if implied.by == "pairs" else []
    faces = np.zeros((0, implied.largest), np.int64)
    for size in range(implied.largest, implied.smallest, -1):
        faces = np.unique(subsets(np.vstack([faces, part.of_size(size)]), size - 1), axis=0)
        layers.append(faces)
    sizes = np.concatenate([part.sizes, *(np.full(*each.shape) for each in layers)])
    members = np.concatenate([part.members, *(each.ravel() for each in layers)])
    whole = Hypergraph(part.num_nodes, offsets_of(sizes), members).merge_repeats()[0]
    return whole.take_edges(np.argsort(whole.sizes, kind="stable"))


def _is_of_cliques(whole: Hypergraph, largest: int) -> bool:
    return all(len(each) == (whole.sizes == each.shape[1]).sum() for each in _cliques(whole, largest))


def _cliques(hypergraph: Hypergraph, largest: int) -> Iterator[Layer]:
    """Of its pairs, by size from three on. Each grows towards busier nodes, so that hubs cost little."""
    pairs, count = hypergraph.of_size(2), hypergraph.num_nodes
    nodes = np.argsort(np.bincount(pairs.ravel(), minlength=count), kind="stable")
    layer = np.unique(np.sort(np.argsort(nodes)[pairs], axis=1), axis=0)
    (low, high), onward = layer.T, np.bincount(layer[:, 0], minlength=count)
    for _ in range(largest - 2):
        last = layer[:, -1]
        newcomer = high[ranges(offsets_of(onward)[last], onward[last])]
        layer = np.column_stack([np.repeat(layer, onward[last], axis=0), newcomer])
        layer = layer[np.isin(layer[:, :-2] * count + newcomer[:, None], low * count + high).all(axis=1)]
        yield np.sort(nodes[layer], axis=1)
