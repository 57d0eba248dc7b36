"""Whether samples are copies or near-copies of training hypergraphs, however their nodes are numbered."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.spatial import distance

from hygene_jax.evaluation import alignment, spectrum, structure
from hygene_jax.evaluation.alignment import Subject
from hygene_jax.evaluation.isomorphism import isomorphism_classes
from hygene_jax.evaluation.profile import Profile
from hygene_jax.hypergraph import Hypergraph

SHORTLIST = 3  # Training hypergraphs that a sample is aligned with.
SIZE_WEIGHT = 4
FEWEST_EDGES = 25  # Of smaller hypergraphs, only exact copies can be told from chance.
LEAST_SHARE = 0.5
BULK = 0.85  # Of all the copies of hyperedges.
# A near-copy beats chance by this margin, and by about four standard deviations of chance.
LEAST_MARGIN, NOISE_MARGIN = 0.15, 3.0


class Copies(NamedTuple):
    identical: Bool[np.ndarray, " samples"]
    copied: Bool[np.ndarray, " samples"]  # Identical, or a near-copy.
    in_common: Float[np.ndarray, " samples"]  # The share of hyperedges found again; NaN if too few.


def find(samples: Sequence[Profile], train: Sequence[Profile]) -> Copies:
    classes = isomorphism_classes([p.hypergraph for p in [*train, *samples]])
    identical = np.array(classes[len(train) :]) < len(train)
    copied, in_common = identical.copy(), np.where(identical, 1, np.nan)
    links = np.array([np.sum(p.distinct.sizes > 1) for p in samples])
    sought = np.flatnonzero(~identical & (links >= FEWEST_EDGES))
    shortlists = np.tile(np.arange(min(len(train), SHORTLIST)), (len(sought), 1))
    if len(sought) and len(train) > SHORTLIST:
        shortlists = nearest([samples[k] for k in sought], train, SHORTLIST, SIZE_WEIGHT)[0]
    ours, theirs = np.repeat(sought, shortlists.shape[1]), shortlists.ravel()
    shares = common_shares([samples[k].hypergraph for k in ours], [train[k].hypergraph for k in theirs])
    np.fmax.at(in_common, ours, shares)
    margins = np.maximum(LEAST_MARGIN, NOISE_MARGIN / np.sqrt(links[ours]))
    is_suspect = shares >= np.maximum(LEAST_SHARE, margins)
    suspects, which = np.unique(theirs[is_suspect], return_inverse=True)
    chances = _chances([train[k].hypergraph for k in suspects])[which]
    copied[ours[is_suspect][(shares - margins)[is_suspect] >= chances]] = True
    return Copies(identical, copied, in_common)


def common_shares(
    ours: Sequence[Hypergraph], theirs: Sequence[Hypergraph], elsewhere: bool = False
) -> Float[np.ndarray, " pairs"]:
    """The share of the hyperedges of two or more nodes that one renumbering makes the same in both."""
    searches = [
        (pair, each) for pair, both in enumerate(zip(ours, theirs, strict=True)) for each in _searches(*both)
    ]
    shares, found = (
        np.zeros(len(ours)),
        alignment.common_shares((each for _, each in searches), elsewhere=elsewhere),
    )
    for (pair, _), share in zip(searches, found, strict=True):
        shares[pair] = max(shares[pair], share)
    return shares


def _searches(first: Hypergraph, second: Hypergraph) -> Iterator[tuple[Subject, Subject]]:
    (ours, our_copies), (theirs, their_copies) = (
        each.take_edges(np.flatnonzero(each.sizes > 1)).merge_repeats() for each in (first, second)
    )

    def whole(each: Hypergraph) -> Subject:
        return Subject(each, np.full(each.num_edges, 1 / each.num_edges))

    def bulk(each: Hypergraph, copies: np.ndarray) -> Subject:
        return Subject(
            each.take_edges(np.flatnonzero(copies >= least)), copies[copies >= least] / copies.sum()
        )

    if not ours.num_edges or not theirs.num_edges:
        return
    yield whole(ours), whole(theirs)
    # Where repeats are the bulk, a few stray hyperedges outnumber the distinct ones. So the much repeated
    # are aligned on their own too, and count by their copies.
    usual = np.quantile(np.repeat(their_copies, their_copies), 1 - BULK)
    least = max(2, usual / 2)
    if usual > 1 and min(np.sum(our_copies >= least), np.sum(their_copies >= least)) >= FEWEST_EDGES:
        yield bulk(ours, our_copies), bulk(theirs, their_copies)


def nearest(
    samples: Sequence[Profile], train: Sequence[Profile], count: int, size_weight: float = 0
) -> tuple[Int[np.ndarray, "samples count"], Float[np.ndarray, "samples count"]]:
    """The nearest training hypergraphs and their distances.

    A distance adds two Wasserstein-1 distances: between degrees, in units of the mean training degree,
    and between spectra. Each is the area between two cumulative distributions. The gaps between the
    logarithms of the node counts, and of the hyperedge counts, are added `size_weight` times.
    """
    everyone = [*samples, *train]
    grid = np.unique(np.concatenate([p.hypergraph.degrees for p in everyone]))
    unit = np.concatenate([p.hypergraph.degrees for p in train])
    widths = np.diff(grid) * max(len(unit), 1) / max(unit.sum(), 1)

    def cumulative(profile: Profile) -> np.ndarray:
        degrees = np.sort(profile.hypergraph.degrees)
        below = np.searchsorted(degrees, grid[:-1], side="right") / max(len(degrees), 1)
        sizes = size_weight * np.log1p([len(degrees), profile.hypergraph.num_edges])
        return np.concatenate([below * widths, profile.spectrum.cumsum() * np.diff(spectrum.BINS), sizes])

    table = np.array([cumulative(p) for p in everyone])
    ours, theirs = np.split(table[:, np.ptp(table, axis=0) > 1e-12], [len(samples)])
    ours, rows = np.unique(ours, axis=0, return_inverse=True)  # Tiny hypergraphs come in few shapes.
    indices, distances = [], []
    for block in np.array_split(ours, 1 + len(ours) * len(theirs) // structure.PAIR_BUDGET):
        gaps = distance.cdist(block, theirs, "cityblock")
        indices.append(np.argpartition(gaps, count - 1, axis=1)[:, :count].copy())
        distances.append(np.take_along_axis(gaps, indices[-1], axis=1))
    return np.concatenate(indices)[rows], np.concatenate(distances)[rows]


def _chances(real: Sequence[Hypergraph]) -> Float[np.ndarray, " real"]:
    """What a stranger of its kind would share with each: what its own parts share, or a null-model draw."""
    null = [structure.rewire(each.merge_repeats()[0], np.random.default_rng(0)) for each in real]
    return np.maximum(common_shares(real, real, elsewhere=True), common_shares(null, real))
