"""Setting a part of every training set aside, however small the set.

Hypergraphs are sorted into classes of like size. A class with enough of them gives up some whole. In the
others each gives up regions: those stay in view, but training takes no loss on them and validation no other.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from hygene_jax.hierarchy.level import NO_CLASS
from hygene_jax.hypergraph import Hypergraph, disjoint_union, offsets_of

# A class ends where the next hypergraph has this many times the nodes.
_GAP = 2
# A class gives up one in twelve, but a small one up to four: at most one in four.
_USUAL_PART, _LARGEST_PART, _ENOUGH, _MOST = 12, 4, 4, 32
# Regions hold one node in eight, and there are many, so that no one hub or community is all of them.
REGION_PART, _FEWEST_REGIONS, _LARGEST_REGION = 8, 8, 64

Components = list[Hypergraph]


class Part(NamedTuple):
    hypergraph: Hypergraph  # Connected.
    scored: Bool[np.ndarray, " nodes"] | None = None  # Where the loss is taken, if not everywhere.
    graph_class: int = NO_CLASS


class Dataset(NamedTuple):
    hypergraphs: list[Components]
    held_out: list[int]
    regions: dict[int, Bool[np.ndarray, " nodes"]]  # By hypergraph, over its components in turn.
    is_generated: bool = False
    as_read: Sequence[Hypergraph] = ()  # With their attributes.
    classes: Sequence[str] = ()  # Those of whole hypergraphs that are learnt.

    @property
    def class_of(self) -> list[int]:
        """For each hypergraph, its place among the classes."""
        places = {name: place for place, name in enumerate(self.classes)}
        names = [each.attributes.class_name for each in self.as_read if each.num_incidences]
        return (
            [places.get(name or "", NO_CLASS) for name in names]
            if places
            else [NO_CLASS] * len(self.hypergraphs)
        )

    @property
    def seen(self) -> list[int]:
        """The hypergraphs that training sees."""
        return sorted(set(range(len(self.hypergraphs))).difference(self.held_out))

    @property
    def validated(self) -> list[int]:
        return sorted([*self.held_out, *self.regions]) or self.seen

    def training_parts(self) -> list[Part]:
        return self._parts(self.seen, in_regions=False)

    def validation_parts(self) -> list[Part]:
        return self._parts(self.validated, in_regions=True)

    def _parts(self, chosen: Sequence[int], in_regions: bool) -> list[Part]:
        parts: list[Part] = []
        classes = self.class_of
        for index in chosen:
            components = self.hypergraphs[index]
            if index not in self.regions:
                parts += [Part(each, None, classes[index]) for each in components]
                continue
            masks = np.split(
                self.regions[index] == in_regions, np.cumsum([each.num_nodes for each in components])[:-1]
            )
            parts += [
                Part(each, mask, classes[index])
                for each, mask in zip(components, masks, strict=True)
                if mask.any()
            ]
        return parts


def hold_out(hypergraphs: list[Components], rng: np.random.Generator) -> Dataset:
    whole, in_part = choose(np.array([sum(part.num_nodes for part in each) for each in hypergraphs]), rng)
    return Dataset(
        hypergraphs, whole, {index: _regions(disjoint_union(hypergraphs[index]), rng) for index in in_part}
    )


def size_classes(nodes: Int[np.ndarray, " hypergraphs"], rng: np.random.Generator) -> list[np.ndarray]:
    """Each in order of size."""
    order = np.lexsort([rng.random(len(nodes)), nodes])
    return np.split(order, 1 + np.flatnonzero(nodes[order][1:] > _GAP * nodes[order][:-1]))


def choose(nodes: Int[np.ndarray, " hypergraphs"], rng: np.random.Generator) -> tuple[list[int], list[int]]:
    """The hypergraphs that are held out whole, evenly spread over the sizes, and those that give regions."""
    whole, in_part = [], []
    for alike in size_classes(nodes, rng):
        usual = min(len(alike) // _USUAL_PART, _MOST * len(alike) // len(nodes))
        if count := min(len(alike) // _LARGEST_PART, max(usual, _ENOUGH)):
            whole += alike[((np.arange(count) + 0.5) * len(alike) / count).astype(int)].tolist()
        else:
            in_part += alike[nodes[alike] > 1].tolist()
    return sorted(whole), sorted(in_part)


def _regions(hypergraph: Hypergraph, rng: np.random.Generator) -> Bool[np.ndarray, " nodes"]:
    """Small breadth-first balls round random nodes."""
    held, missing = np.zeros(hypergraph.num_nodes, bool), max(hypergraph.num_nodes // REGION_PART, 1)
    size = int(np.clip(missing // _FEWEST_REGIONS, 1, _LARGEST_REGION))
    stars, starts = (
        hypergraph.owners[np.argsort(hypergraph.members, kind="stable")],
        offsets_of(hypergraph.degrees),
    )
    for centre in rng.permutation(hypergraph.num_nodes).tolist():
        if not missing:
            break
        ball, wanted = [] if held[centre] else [centre], min(size, missing)
        held[centre] = True
        for node in ball:
            for edge in rng.permutation(stars[starts[node] : starts[node + 1]])[: wanted - len(ball)]:
                members = hypergraph.members[hypergraph.offsets[edge] : hypergraph.offsets[edge + 1]]
                new = rng.permutation(members[~held[members]])[: wanted - len(ball)]
                held[new] = True
                ball += new.tolist()
        missing -= len(ball)
    return held
