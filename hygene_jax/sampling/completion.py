"""Putting a given part, exactly as it is, in the place of a region of a sample."""

import dataclasses
import itertools
from collections.abc import Hashable, Sequence

import numpy as np
from jaxtyping import Bool, Int

from hygene_jax.errors import UserError
from hygene_jax.hypergraph import Hypergraph, offsets_of
from hygene_jax.hypergraph.attributes import PARTS
from hygene_jax.hypergraph.values import count_of
from hygene_jax.laws.lawbook import Lawbook
from hygene_jax.redrawing.walks import Walker

_REGIONS_TRIED = 32


def check(part: Hypergraph, nodes: int, book: Lawbook) -> None:
    """Refuses a part that no lawful component of so many nodes can be grown round."""
    if part.num_nodes >= nodes:
        raise UserError(
            f"the part has {part.num_nodes:,} nodes, so a sample needs a larger component than {nodes:,}"
        )
    if not part.num_edges or not part.sizes.all():
        raise UserError("the part needs a hyperedge, and each of its hyperedges a node")
    if unkept := [law.words for law in book.laws if not law.allows_parts]:
        raise UserError(
            f"a sample that is grown round a part cannot be kept {unkept[0]}; --laws=off lifts that law"
        )
    distinct = part.merge_repeats()[0]
    if distinct.degrees.max() > book.limits.max_degree or not all(law.holds(distinct) for law in book.laws):
        raise UserError(
            f"the part breaks the training set's laws ({'; '.join(book.in_words())}); --laws=off lifts them"
        )


def grafted(
    part: Hypergraph, grown: Hypergraph, rng: np.random.Generator
) -> tuple[Hypergraph, Int[np.ndarray, " kept"]]:
    """The part's nodes and hyperedges come first. Also returns the grown hyperedges that follow them.

    Both have no repeats. The region's inner hyperedges go, and its busiest nodes become the part's busiest.
    """
    regions = (_region(grown, part.num_nodes, rng) for _ in range(_REGIONS_TRIED))
    region, _ = next((each for each in regions if each[1]), None) or _region(grown, part.num_nodes, rng)
    is_inner = np.bincount(grown.owners, region[grown.members]) == grown.sizes
    inner_degrees = np.bincount(grown.members, is_inner[grown.owners], grown.num_nodes)
    order, numbers = (
        np.lexsort([-grown.degrees, -inner_degrees, ~region]),
        np.empty(grown.num_nodes, np.int64),
    )
    numbers[order] = np.append(np.argsort(-part.degrees), np.arange(part.num_nodes, grown.num_nodes))
    rest = grown.take_edges(kept := np.flatnonzero(~is_inner))
    nodes, edges = (
        np.append(part.members, numbers[rest.members]),
        np.append(part.owners, part.num_edges + rest.owners),
    )
    return Hypergraph.from_incidences(nodes, edges, grown.num_nodes, part.num_edges + rest.num_edges), kept


def _region(
    grown: Hypergraph, count: int, rng: np.random.Generator
) -> tuple[Bool[np.ndarray, " nodes"], bool]:
    """So many nodes round a busy one, and whether whole hyperedges made them up, as a tree needs."""
    stars, region = Walker(grown, rng).stars, np.zeros(grown.num_nodes, bool)
    found = [int(rng.choice(grown.members))]
    region[found] = True
    for node in found:
        for edge in rng.permutation(stars.indices[stars.indptr[node] : stars.indptr[node + 1]]):
            members = grown.members[grown.offsets[edge] : grown.offsets[edge + 1]]
            if len(found) + len(new := members[~region[members]]) <= count:
                region[new] = True
                found += new.tolist()
        if len(found) == count:
            return region, True
    is_near = np.bincount(
        grown.members, np.bincount(grown.owners, region[grown.members])[grown.owners], grown.num_nodes
    )
    region[np.lexsort([-is_near, region])[: count - len(found)]] = True
    return region, False


def with_part(part: Hypergraph, sample: Hypergraph) -> Hypergraph:
    """Gives a sample that begins with the part's distinct hyperedges its repeats, ids and attributes."""
    rest = sample.take_edges(np.arange(len(part.edge_classes()[0]), sample.num_edges))
    sizes, members = np.append(part.sizes, rest.sizes), np.append(part.members, rest.members)
    whole = Hypergraph(
        sample.num_nodes,
        offsets_of(sizes),
        members,
        _continued(part.node_ids, sample.num_nodes),
        _continued(part.edge_ids, len(sizes)),
    )
    ranks = part.attributes.ranks
    if ranks is not None:
        ranks = np.append(ranks, ranks.max() + 1 + np.arange(rest.num_incidences))
    columns = {
        kind: {
            name: each.tolist() + [None] * (count_of(whole, kind) - len(each))
            for name, each in getattr(part.attributes, kind).items()
        }
        for kind in PARTS
    }
    return dataclasses.replace(whole, attributes=part.attributes).with_attributes(ranks=ranks, **columns)


def _continued(ids: Sequence[Hashable] | None, count: int) -> tuple[Hashable, ...] | None:
    """Numbers go on from the largest, and names with new-1, new-2, ..."""
    if ids is None:
        return None
    numbers, taken = [int(each) for each in ids if isinstance(each, int | np.integer)], set(ids)
    names = (name for index in itertools.count(1) if (name := f"new-{index}") not in taken)
    fresh = itertools.count(max(numbers) + 1) if len(numbers) == len(ids) else names
    return (*ids, *itertools.islice(fresh, count - len(ids)))
