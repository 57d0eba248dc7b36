"""How well samples stand in for one real hypergraph. Six of the distances are HyRec's (Choe 2025)."""

from collections.abc import Callable, Sequence

import numpy as np

from hygene_jax.evaluation import structure
from hygene_jax.evaluation.profile import Profile

SINGULAR_VALUES = (1, 2, 3, 10)

TALLIES: dict[str, Callable[[Profile], np.ndarray]] = {
    "degree_ks": lambda p: np.bincount(p.hypergraph.degrees),
    "size_ks": lambda p: np.bincount(p.hypergraph.sizes),
    "pair_degree_ks": lambda p: p.pair_degrees,
    "intersection_ks": lambda p: p.intersections,
}
NODE_VALUES: dict[str, Callable[[Profile], np.ndarray]] = {
    "density": lambda p: p.hypergraph.degrees,
    "overlapness": lambda p: p.hypergraph.incidence_matrix() @ p.hypergraph.sizes,
}
SCALARS: dict[str, Callable[[Profile], float]] = {
    "nesting": lambda p: p.nesting,
    "clustering": lambda p: p.cliques.clustering,
    "modularity": lambda p: p.modularity,
}


def distances(samples: Sequence[Profile], real: Profile) -> dict[str, float]:
    """The nine distances, each the mean over the samples."""
    gaps = {name: [_ks(of(p), of(real)) for p in samples] for name, of in TALLIES.items()}
    for name, of in NODE_VALUES.items():
        gaps[name] = [_curve_gap(_curve(p, of(p)), _curve(real, of(real))) for p in samples]
    gaps |= {name: [abs(of(p) - of(real)) for p in samples] for name, of in SCALARS.items()}
    return {name: float(np.mean(values)) for name, values in gaps.items()}


def figures(each: Sequence[Profile], quick: bool = False) -> dict[str, float]:
    """Means over the hypergraphs, to be read beside the real one's."""
    values = {f"mean_{name}": [of(p) for p in each] for name, of in SCALARS.items()}
    if not quick:
        values["effective_diameter"] = [structure.effective_diameter(p.distances) for p in each]
        values |= {f"singular_value_{k}": [p.singular_values[k - 1] for p in each] for k in SINGULAR_VALUES}
    return {name: float(np.mean(row)) for name, row in values.items()}


def _ks(first: np.ndarray, second: np.ndarray) -> float:
    """The largest gap between the distribution functions of two tallies."""
    length = max(len(first), len(second), 1)
    below = [np.pad(t, (0, length - len(t))).cumsum() / (t.sum() or 1) for t in (first, second)]
    return float(np.abs(below[0] - below[1]).max())


def _curve(profile: Profile, values: np.ndarray) -> dict[int, float]:
    """The mean log2 of the nodes' values, by floor(log2) of the size of their closed neighbourhood."""
    values = values[profile.cliques.nodes]
    bins = np.log2(profile.cliques.neighbours + 1).astype(int)[values > 0]
    return {k: float(np.log2(values[values > 0][bins == k]).mean()) for k in np.unique(bins).tolist()}


def _curve_gap(first: dict[int, float], second: dict[int, float]) -> float:
    """The root mean square difference over the bins that both have; without any, of the curves' means."""
    gaps = [first[k] - second[k] for k in first.keys() & second.keys()]
    means = [sum(curve.values()) / max(len(curve), 1) for curve in (first, second)]
    return float(np.sqrt(np.mean(np.square(gaps or means[0] - means[1]))))
