"""How much of one hypergraph reappears in another, under the best renumbering that can be found.

Nodes with like surroundings are paired first. Then paired nodes vote for pairs of hyperedges, and
those for pairs of nodes, until the result stops growing. It is the result of a real renumbering,
so it can be too low but never too high. Many small searches run as one, on their disjoint unions.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from hygene_jax.hypergraph import Hypergraph, disjoint_union, in_waves

AGREEMENT = 0.8  # Two hyperedges are the same if they share this much of the larger one.
BIN_CENTRES, BIN_WIDTH = np.linspace(0, 6.9, 24, retstep=True)  # Of the logarithm of a degree or size.
HOPS = 4
SEED_POOL = 1500  # The busiest nodes, which are compared all against all.
VOTE_BUDGET = 3_000_000  # In one round, beside 20 for each incidence.
_WAVES_A_BUDGET = 4  # So that searches which run as one seldom come near it.
LOOKS_WEIGHT = 0.1  # Beside the votes.
ECHO = 0.8  # How much of a pair's own vote is taken off when it comes back, so that a wrong pair can part.
_AT_ONCE = 4096  # Pairs whose looks are compared.
JITTER = 0.3  # Of the scores. Without it twins tie, and a dense hypergraph's first mistakes stay.
PATIENCE, LEAST_GAIN = 6, 0.005  # The search ends when this many rounds gain less than this share.


class Vertices(NamedTuple):
    """The nodes, or the hyperedges, of one side's hypergraphs."""

    links: sparse.csr_array  # To the other kind.
    counts: Int[np.ndarray, " vertices"]  # Degrees or sizes.
    looks: Float[np.ndarray, "vertices features"]  # Histograms of the counts met at each number of hops.
    search: Int[np.ndarray, " vertices"]  # The one that each belongs to.


class Subject(NamedTuple):
    hypergraph: Hypergraph
    shares: Float[np.ndarray, " hyperedges"]  # What each hyperedge counts for.


class View(NamedTuple):
    nodes: Vertices
    edges: Vertices
    shares: Float[np.ndarray, " hyperedges"]


class Pairing(NamedTuple):
    ours: Int[np.ndarray, " pairs"]
    theirs: Int[np.ndarray, " pairs"]
    trust: Float[np.ndarray, " pairs"]


def common_shares(searches: Iterable[tuple[Subject, Subject]], *, elsewhere: bool = False) -> Iterator[float]:
    """With `elsewhere`, for each against itself, nothing may be paired with itself."""

    def most_votes(search: tuple[Subject, Subject]) -> int:
        return sum(int(np.square(each).sum()) for one, _ in search for each in (one.degrees, one.sizes))

    for wave in in_waves(searches, most_votes, VOTE_BUDGET // _WAVES_A_BUDGET):
        ours, theirs = map(_view, zip(*wave, strict=True))
        yield from _search(ours, theirs, len(wave), elsewhere).tolist()


def _view(subjects: Sequence[Subject]) -> View:
    parts, shares = zip(*subjects, strict=True)
    hypergraph, searches = disjoint_union(parts), np.arange(len(parts))
    incidence = hypergraph.incidence_matrix().astype(np.float32)
    by_node, by_edge = incidence.tocsr(), incidence.T
    nodes, edges = [_soft_bins(hypergraph.degrees)], [_soft_bins(hypergraph.sizes)]
    for hop in range(HOPS):
        nodes.append(by_node @ edges[hop])
        edges.append(by_edge @ nodes[hop])
    node_looks, edge_looks = (
        np.hstack([np.sqrt(layer / layer.sum(axis=1, keepdims=True).clip(1e-9)) for layer in layers])
        for layers in (nodes, edges)
    )
    return View(
        Vertices(
            by_node, hypergraph.degrees, node_looks, np.repeat(searches, [each.num_nodes for each in parts])
        ),
        Vertices(
            by_edge, hypergraph.sizes, edge_looks, np.repeat(searches, [each.num_edges for each in parts])
        ),
        np.concatenate(shares),
    )


def _search(ours: View, theirs: View, count: int, elsewhere: bool) -> Float[np.ndarray, " searches"]:
    seeds = (_seeds(ours.nodes, theirs.nodes, search, elsewhere) for search in range(count))
    nodes = Pairing(*map(np.concatenate, zip(*seeds, strict=True)))
    rng, best = np.random.default_rng(0), [np.zeros(count)]
    while len(nodes.trust):
        edges = _elect(_votes(ours.nodes, theirs.nodes, nodes), ours.edges, theirs.edges, elsewhere, rng)
        kept = ours.edges.links[edges.ours][:, nodes.ours] * theirs.edges.links[edges.theirs][:, nodes.theirs]
        sizes = np.maximum(ours.edges.counts[edges.ours], theirs.edges.counts[edges.theirs])
        shares = np.minimum(ours.shares[edges.ours], theirs.shares[edges.theirs])
        agrees = np.diff(kept.indptr) >= AGREEMENT * sizes
        best.append(np.maximum(best[-1], np.bincount(ours.edges.search[edges.ours], shares * agrees, count)))
        echo = nodes.trust * (edges.trust / (kept @ nodes.trust) @ kept)
        votes = _votes(ours.edges, theirs.edges, edges)
        votes -= sparse.csr_array((ECHO * echo, (nodes.ours, nodes.theirs)), votes.shape)
        nodes = _elect(votes, ours.nodes, theirs.nodes, elsewhere, rng)
        if len(best) > PATIENCE:
            goes_on = (best[-1] > best[-1 - PATIENCE] + LEAST_GAIN)[ours.nodes.search[nodes.ours]]
            nodes = Pairing(*(each[goes_on] for each in nodes))
    return best[-1]


def _soft_bins(counts: Int[np.ndarray, " n"]) -> Float[np.ndarray, "n bins"]:
    logs = np.log(counts.clip(1)).clip(max=BIN_CENTRES[-1])
    return np.exp(-np.square((logs[:, None] - BIN_CENTRES) / BIN_WIDTH)).round(4).astype(np.float32)


def _seeds(ours: Vertices, theirs: Vertices, search: int, elsewhere: bool) -> Pairing:
    """Each other's nearest by their surroundings, trusted as far as the runners-up are behind."""

    def busiest(side: Vertices) -> np.ndarray:
        start, stop = np.searchsorted(side.search, [search, search + 1])
        return start + np.argsort(-side.counts[start:stop], kind="stable")[:SEED_POOL]

    rows, columns = busiest(ours), busiest(theirs)
    x, y = ours.looks[rows, len(BIN_CENTRES) :], theirs.looks[columns, len(BIN_CENTRES) :]
    gaps = (np.square(x).sum(axis=1)[:, None] + np.square(y).sum(axis=1) - 2 * x @ y.T).clip(1e-5)
    if elsewhere:
        gaps[gaps <= 1e-5] = 2 * HOPS  # As far as looks can be apart.
    nearest = gaps.argmin(axis=1)
    mutual = np.flatnonzero(gaps.argmin(axis=0)[nearest] == np.arange(len(rows)))
    ranked = np.sort(gaps[mutual], axis=1)[:, :3]
    return Pairing(rows[mutual], columns[nearest[mutual]], 1.01 - ranked[:, 0] / ranked[:, -1])


def _votes(ours: Vertices, theirs: Vertices, pairs: Pairing) -> sparse.csr_array:
    """Each pair votes for every pair of its neighbours. Past the budget the largest hubs abstain."""
    costs = ours.counts[pairs.ours] * theirs.counts[pairs.theirs]
    order = np.argsort(costs)
    voting = order[costs[order].cumsum() <= VOTE_BUDGET + 20 * ours.links.nnz]
    weighted = ours.links[pairs.ours[voting]].astype(float)
    weighted.data *= np.repeat(pairs.trust[voting], np.diff(weighted.indptr))
    return weighted.T.tocsr() @ theirs.links[pairs.theirs[voting]]


def _elect(
    votes: sparse.csr_array, ours: Vertices, theirs: Vertices, elsewhere: bool, rng: np.random.Generator
) -> Pairing:
    """Pairs vertices one to one, greedily from the best score down."""
    rows, columns = votes.tocoo(copy=False).coords
    scores = votes.data / np.maximum(ours.counts[rows], theirs.counts[columns])
    if elsewhere:
        scores[rows == columns] = 0
    running = scores > _largest(rows, scores) / 2
    rows, columns, scores = rows[running], columns[running], scores[running]
    for start in range(0, len(rows), _AT_ONCE):
        block = slice(start, start + _AT_ONCE)
        gaps = ours.looks[rows[block]] - theirs.looks[columns[block]]
        scores[block] *= np.exp(-LOOKS_WEIGHT * np.einsum("ij,ij->i", gaps, gaps))
    scores *= 1 + JITTER * rng.random(len(scores))
    left, elected = np.arange(len(rows)), np.zeros(len(rows), bool)
    while len(left):
        row, column, score = rows[left], columns[left], scores[left]
        wins = (score == _largest(row, score)) & (score == _largest(column, score))
        elected[left[wins]] = True
        left = left[_largest(row, wins * 1.0) + _largest(column, wins * 1.0) == 0]
    rows, columns, trust = rows[elected], columns[elected], scores[elected]
    return Pairing(rows, columns, trust / np.maximum(_largest(ours.search[rows], trust), 1e-30) + 1e-6)


def _largest(groups: Int[np.ndarray, " n"], values: Float[np.ndarray, " n"]) -> Float[np.ndarray, " n"]:
    """For each value the largest in its group, or 0 if that is more."""
    largest = np.zeros(groups.max(initial=0) + 1)
    np.maximum.at(largest, groups, values)
    return largest[groups]
