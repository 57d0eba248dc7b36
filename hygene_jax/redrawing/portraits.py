"""A portrait holds the histograms of one training component. A large sample is redrawn towards one."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from jaxtyping import Float

from hygene_jax.hierarchy.level import Level
from hygene_jax.redrawing import regions
from hygene_jax.redrawing.counts import HISTOGRAMS, NodeRoles, Tally
from hygene_jax.redrawing.groups import Groups
from hygene_jax.redrawing.loads import Loads
from hygene_jax.redrawing.tones import Tones

# The histograms of a smaller component are mostly chance. Pursuing them only drowns the critic.
FEWEST_INCIDENCES = 500
# But where the data has too few of its size to make a family, a sample is to stand in for that very one.
FEWEST_IF_ALONE = 250
# Growth leaves a sample with at least about this share of its portrait's incidences.
_SHORTFALL = 0.7
MOST_ROLES = 16_384
_SURVEYS = 4
# In the distance between a sample and a portrait, beside that of the logarithms of their nodes.
_DENSITY_WEIGHT, _OTHER_CLASS, _CHANCE = 3, 1000, 0.02
NO_SOURCE = -1


class Sized(Protocol):
    """What stands for a training component."""

    @property
    def nodes(self) -> int: ...
    @property
    def edges(self) -> int: ...
    @property
    def graph_class(self) -> int: ...
    @property
    def source(self) -> int: ...


class Portrait(NamedTuple):
    nodes: int
    edges: int
    graph_class: int
    histograms: dict[str, Float[np.ndarray, " marks"]]
    roles: Float[np.ndarray, "some roles"]  # Sorted, so that they say nothing of who is linked to whom.
    traces: Float[np.ndarray, " scales"]  # See `regions`.
    tones: Float[np.ndarray, " tones"]  # In their place if it is flat; see `tones`.
    groups: Groups | None = None
    loads: Loads | None = None  # If it has more copies than the network tells apart.
    source: int = NO_SOURCE  # A number for the component, which its outline has too.

    def roles_for(self, nodes: int, edges: int) -> NodeRoles:
        """In a hypergraph of this density."""
        *counts, clustering = self.roles.T
        return NodeRoles._make([*np.multiply(counts, edges / nodes * self.nodes / self.edges), clustering])

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {
            "histograms": {name: each.round(7).tolist() for name, each in self.histograms.items()},
            "roles": self.roles.round(3).tolist(),
            "traces": self.traces.round(7).tolist(),
            "tones": self.tones.round(4).tolist(),
            "groups": self.groups and self.groups.to_json(),
            "loads": self.loads and self.loads.to_json(),
        }

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> Portrait:
        arrays: dict[str, Any] = {
            "histograms": {name: np.array(each) for name, each in value["histograms"].items()},
            "roles": np.array(value["roles"]),
            "traces": np.array(value["traces"]),
            "tones": np.array(value.get("tones", [])),
            "groups": value.get("groups") and Groups.from_json(value["groups"]),
            "loads": value.get("loads") and Loads.from_json(value["loads"]),
        }
        return cls(**value | arrays)


def portraits_of(level: Level, rng: np.random.Generator, is_flat: bool = False) -> list[Portrait]:
    tally = Tally(level, rng)
    shares = {name: tally.histograms(name).shares for name in HISTOGRAMS}
    roles = np.stack(tally.roles, axis=1)[np.lexsort([*reversed(tally.roles), level.node_graph])]
    traces = tones = np.zeros((level.num_graphs, 0))
    if is_flat:
        tones = Tones.of(level).pitches
    else:
        surveys = (regions.survey(level, regions.SCALES, rng, by_size=True) for _ in range(_SURVEYS))
        traces = np.mean([each.traces for each in surveys], axis=0)
    return [
        Portrait(
            len(own),
            int(level.edge_counts[graph]),
            int(level.classes[graph]),
            {name: np.trim_zeros(each[graph], "b") for name, each in shares.items()},
            own[np.linspace(0, len(own) - 1, min(len(own), MOST_ROLES)).round().astype(int)],
            traces[graph],
            tones[graph],
        )
        for graph, own in enumerate(np.split(roles, level.node_offsets[1:-1]))
    ]


def fewest_incidences(portraits: Sequence[Portrait]) -> float:
    """Of a sample that is redrawn towards one of these."""
    least = min(
        round(each.roles_for(each.nodes, each.edges).degree.mean() * each.nodes) for each in portraits
    )
    return FEWEST_INCIDENCES if least >= FEWEST_INCIDENCES else _SHORTFALL * least


def chosen_for[T: Sized](
    level: Level, portraits: Sequence[T], rng: np.random.Generator, sources: Sequence[int] = ()
) -> list[T]:
    """For each hypergraph its source's, or else one of its class that is nearest in size and density."""
    nodes, edges, classes = np.array([(each.nodes, each.edges, each.graph_class) for each in portraits]).T
    sizes = np.log(level.final_nodes[:, None] / nodes)
    distances = np.abs(sizes) + _DENSITY_WEIGHT * np.abs(np.log(level.final_edges[:, None] / edges) - sizes)
    distances += _CHANCE * (distances + _CHANCE) * rng.gumbel(size=sizes.shape)
    distances += _OTHER_CLASS * (level.classes[:, None] != classes)
    by_source = {each.source: each for each in portraits if each.source != NO_SOURCE}
    nearest = [portraits[index] for index in distances.argmin(axis=1)]
    return [by_source.get(source, each) for each, source in itertools.zip_longest(nearest, sources)]
