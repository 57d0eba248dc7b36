"""From a fully grown level to the hypergraph that the user gets."""

import numpy as np
from jaxtyping import Int
from scipy.cluster.hierarchy import DisjointSet

from hygene_jax.datasets import popularity
from hygene_jax.datasets.census import UNLIMITED, Census, Implied
from hygene_jax.hierarchy.expansion import MANY_COPIES
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.laws.complexes import completed
from hygene_jax.laws.copies import mended_copies
from hygene_jax.laws.grown import carried_over
from hygene_jax.laws.lawbook import Lawbook
from hygene_jax.laws.mending import mended
from hygene_jax.redrawing.chain import Draft

# How far a sample may be from the number of hyperedges that was asked for.
TOLERANCE = 0.02


def finish(
    draft: Draft,
    planned: int,
    wanted: int | None,
    census: Census,
    book: Lawbook,
    rng: np.random.Generator,
) -> Hypergraph:
    """`planned` distinct hyperedges were to be grown, for `wanted` in all if the user named a number."""
    grown, copies, pinned, loads = draft.hypergraph, draft.copies, draft.pinned, draft.loads
    book, limits = book.for_nodes(grown.num_nodes), census.limits
    hypergraph, counts = grown, book.edge_counts(grown.num_nodes)
    if wanted is not None:
        near = _about(planned)
        hypergraph = mended(
            grown, book, range(max(counts.start, near.start), min(counts.stop, near.stop)), rng
        )
    elif pinned:
        hypergraph = mended(grown, book, range(UNLIMITED), rng, pinned)
    elif book != Lawbook():
        hypergraph = mended(
            grown.take_edges(without_needless_small(grown, book.limits.min_size)), book, counts, rng
        )
    if census.implied:
        return _with_implied(hypergraph, census.implied, book.whole, wanted, rng)
    if limits.max_copies > 1:
        copies = np.minimum(
            carried_over(copies, grown, hypergraph), min(limits.max_copies, book.limits.max_copies)
        )
        if (many := copies == MANY_COPIES).any():
            quantiles = popularity.quantiles(hypergraph, many, census.popularity, rng)
            copies[many] = np.take(census.many_copies, (quantiles * len(census.many_copies)).astype(int))
        if loads:
            copies = loads.dealt(hypergraph, copies, rng)
        most, totals = (
            max(census.many_copies, default=limits.max_copies),
            None if wanted is None else _about(wanted),
        )
        copies = mended_copies(hypergraph, copies, book.limits, most, totals, rng)
        copies[:pinned] = 1
        hypergraph = hypergraph.take_edges(np.repeat(np.arange(len(copies)), copies))
    return hypergraph


def _with_implied(
    part: Hypergraph, implied: Implied, book: Lawbook | None, wanted: int | None, rng: np.random.Generator
) -> Hypergraph:
    whole = completed(part, implied)
    if wanted is None and not book:
        return whole
    counts = range(UNLIMITED) if wanted is None else _about(wanted)
    return mended(whole, book or Lawbook(), counts, rng)


def _about(count: int) -> range:
    slack = int(TOLERANCE * count)
    return range(count - slack, count + slack + 1)


def without_needless_small(hypergraph: Hypergraph, min_size: int) -> Int[np.ndarray, " kept"]:
    """The hyperedges that are large enough, and those others that connectivity needs."""
    fits = hypergraph.sizes >= min_size
    if (hypergraph.sizes[~fits] > 1).any():
        labels = hypergraph.take_edges(np.flatnonzero(fits)).component_labels()
        parts = DisjointSet(range(labels.max() + 1))
        for edge in np.flatnonzero(~fits):
            first, *others = labels[
                hypergraph.members[hypergraph.offsets[edge] : hypergraph.offsets[edge + 1]]
            ]
            fits[edge] = sum(parts.merge(first, other) for other in others) > 0
    return np.flatnonzero(fits) if fits.any() else np.arange(hypergraph.num_edges)
