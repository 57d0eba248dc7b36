"""Finding a training set's laws, and what they leave possible for a sample."""

import dataclasses
import functools
import math
from collections.abc import Sequence

from hygene_jax.datasets.census import UNLIMITED, Census, Implied, Limits
from hygene_jax.hypergraph import Hypergraph
from hygene_jax.laws.closed import ClosedLaw, LoopedLaw
from hygene_jax.laws.complexes import shortest_part
from hygene_jax.laws.flat import PlanarLaw, SurfaceLaw
from hygene_jax.laws.law import Law
from hygene_jax.laws.meshes import MeshLaw
from hygene_jax.laws.partite import PartiteLaw
from hygene_jax.laws.solids import SolidLaw
from hygene_jax.laws.sparse import AcyclicLaw, HubLaw

# In order of precedence: a law is left out if an earlier one needs another kind of coarsening.
LAWS: list[type[Law]] = [
    SurfaceLaw,
    SolidLaw,
    AcyclicLaw,
    HubLaw,
    PlanarLaw,
    MeshLaw,
    LoopedLaw,
    ClosedLaw,
    PartiteLaw,
]
# The data must have this many hyperedges that could have broken a law.
_EVIDENCE = 100


def find_laws(components: Sequence[Hypergraph], births: str = "auto") -> tuple[list[type[Law]], str]:
    """The laws that all components keep, and the value of `coarsening.births` to train with."""
    evidence = {law: 0 for law in LAWS if law is not PartiteLaw}
    for component in components:
        distinct = component.merge_repeats()[0]
        if not (
            evidence := {
                law: seen + law.evidence(distinct) for law, seen in evidence.items() if law.holds(distinct)
            }
        ):
            break
    found = [law for law, seen in evidence.items() if seen >= _EVIDENCE]
    found = [law for law in found if not any(law in other.__bases__ for other in found)]  # They say less.
    if births == "auto":
        births = found[0].births if found else "off"
    found = [law for law in found if law.births == births]
    # Colouring a sample would undo any other law.
    return [PartiteLaw] if not found and births == "off" and _is_partite(components) else found, births


def _is_partite(components: Sequence[Hypergraph]) -> bool:
    """With the same number of colours in all. The search is dear, and so comes last."""
    if any((each.sizes != components[0].sizes[0]).any() for each in components):
        return False
    distinct = [each.merge_repeats()[0] for each in components]
    return sum(map(PartiteLaw.evidence, distinct)) >= _EVIDENCE and all(map(PartiteLaw.holds, distinct))


def find_implied(components: Sequence[Hypergraph], laws: Sequence[type[Law]]) -> Implied | None:
    """What need not be learnt of components with these laws. Copies would have to be, of every subset."""
    closures = [law for law in laws if issubclass(law, ClosedLaw)]
    if not closures or any(len(each.edge_classes()[0]) < each.num_edges for each in components):
        return None
    return shortest_part(
        components, Implied(closures[0].smallest, max(int(each.sizes.max()) for each in components))
    )


@dataclasses.dataclass(frozen=True)
class Lawbook:
    """All that a finished sample must keep. The default holds nothing."""

    limits: Limits = dataclasses.field(default_factory=Limits)
    laws: tuple[Law, ...] = ()
    whole: Lawbook | None = None  # For a sample with its implied hyperedges, if there are any.

    @classmethod
    def of(cls, census: Census) -> Lawbook:
        book = cls(census.limits, tuple(law.of(census) for law in LAWS if law.name in census.laws))
        if not (census.implied and census.whole):
            return book
        closure = LoopedLaw if census.implied.smallest == LoopedLaw.smallest else ClosedLaw
        return dataclasses.replace(book, whole=cls(census.whole, (closure(),)))

    def in_words(self) -> list[str]:
        if self.whole:
            return [*self.whole.in_words(), *(f"made from {law.words}{law.details}" for law in self.laws)]
        limits = self.limits
        most = (
            limits.max_degree if limits.max_degree_with_copies == UNLIMITED else limits.max_degree_with_copies
        )
        least = max(limits.min_degree, limits.min_degree_with_copies)
        ranges = (
            f"sizes from {limits.min_size:,} to {limits.max_size:,}",
            f"degrees from {least:,} to {most:,}",
        )
        shared = [f"two nodes in at most {limits.max_shared:,} hyperedge(s) together"] * (
            limits.max_shared < UNLIMITED
        )
        return [*ranges, *shared, *(law.words + law.details for law in self.laws)]

    def for_nodes(self, nodes: int) -> Lawbook:
        """A component with fewer nodes than the smallest hyperedge can only be one hyperedge of them all."""
        return (
            self
            if nodes >= self.limits.min_size
            else Lawbook(Limits(min_size=nodes, max_size=nodes, max_copies=1))
        )

    def hub_of(self, hypergraph: Hypergraph) -> int | None:
        """The node that must stay in its hyperedges, if there is one."""
        return int(hypergraph.degrees.argmax()) if any(law.pins_hub for law in self.laws) else None

    def incidence_counts(self, nodes: int, edges: int) -> range:
        """Those that a connected hypergraph of so many nodes and distinct hyperedges can have."""
        limits, connecting = self.limits, nodes + edges - 1
        most = min(nodes * min(limits.max_degree, edges), edges * min(limits.max_size, nodes))
        most = min(most, connecting) if any(law.bars_cycles for law in self.laws) else most
        return range(max(nodes * limits.min_degree, edges * limits.min_size, connecting), most + 1)

    @functools.lru_cache(maxsize=4096)  # noqa: B019 (a lawbook is small)
    def edge_counts(self, nodes: int) -> range:
        """The numbers of distinct hyperedges for which `incidence_counts` is not empty."""
        book = self.for_nodes(nodes)
        limits, largest, possible = book.limits, min(book.limits.max_size, nodes), 0
        for size in range(limits.min_size, largest + 1):
            if (possible := possible + _subsets(nodes, size)) > UNLIMITED:
                break
        fewest = max(
            limits.min_degree,
            math.ceil(nodes * limits.min_degree / largest),
            math.ceil((nodes - 1) / max(largest - 1, 1)),
        )
        most = min(
            possible,
            nodes * limits.max_degree // limits.min_size,
            nodes * (limits.max_degree - 1) + 1,
            UNLIMITED,
        )
        spans = [range(fewest, most + 1), *(law.edge_counts(nodes, limits) for law in book.laws)]
        return range(max(each.start for each in spans), min(each.stop for each in spans))

    def narrowed_by_copies(self, nodes: int, fewest: int, most: int) -> tuple[int, int]:
        """A span of hyperedge counts, copies included, cut to what the degrees allow."""
        if nodes < (limits := (self.whole or self).limits).min_size:
            return 1, 1
        fewest = max(fewest, math.ceil(nodes * limits.min_degree_with_copies / min(limits.max_size, nodes)))
        return fewest, max(min(most, nodes * limits.max_degree_with_copies // limits.min_size), fewest)


def _subsets(nodes: int, size: int) -> int:
    """Exact up to UNLIMITED, which C(64, 32) is far beyond."""
    return math.comb(nodes, min(size, nodes - size, 32))
