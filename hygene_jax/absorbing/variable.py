"""What it takes to define a variable. `variables` holds the definitions."""

import abc
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, NamedTuple

import jax.numpy as jnp
from jax import Array

from hygene_jax.absorbing.situation import Situation, State
from hygene_jax.batching.batch import Batch
from hygene_jax.config.settings import Settings
from hygene_jax.hierarchy.expansion import Decision

# The network's outputs, [entries, width] for each head.
Outputs = Mapping[str, Array]


class Clash(NamedTuple):
    """Entries that bear on the same group, and so are revealed one after another."""

    entry: Array
    group: Array  # A row.
    applies: Array


class Draw(NamedTuple):
    """One round's values for a variable's entries."""

    value: Array
    goes: Array  # The entries that are to be revealed.
    lots: Array  # Uniform numbers that settle who goes first.


class Variable(abc.ABC):
    name: ClassVar[str]
    lives_on: ClassVar[Literal["rows", "incidences"]] = "rows"
    # How often it is trained on, among the variables that a hypergraph has.
    training_share: float
    # How many network calls reveal it, at most or nearly so.
    rounds: int
    # The width of each output that it reads, and the classes that constraints may bar.
    heads: Mapping[str, int]
    classes = 0

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @property
    def is_used(self) -> bool:
        return True

    @abc.abstractmethod
    def exists(self, s: Situation) -> Array:
        """The entries that have this variable, given those before it."""

    @abc.abstractmethod
    def truth(self, s: Situation, decision: Decision) -> Array: ...

    @abc.abstractmethod
    def write(self, s: Situation, value: Array, where: Array) -> Decision:
        """What is known once these entries have these values."""

    @abc.abstractmethod
    def belief(self, s: Situation, outputs: Outputs) -> Any:
        """A distribution for each entry, such as a `Choice`."""

    def log_likelihood(self, s: Situation, outputs: Outputs, decision: Decision) -> Array:
        """Where a patch has cut a hyperedge, the constraints may miss the truth; so it is always allowed."""
        truth = self.truth(s, decision)
        return self.belief(s, outputs).allowing(truth).log_probability(truth)

    def clashes(self, s: Situation) -> list[Clash]:
        return []

    def row(self, s: Situation) -> Array:
        """The row that each entry belongs to."""
        return jnp.arange(len(s.is_edge)) if self.lives_on == "rows" else s.batch.incidences.node

    def weight(self, s: Situation) -> Array:
        """In the loss. A slip at a large budget spoils more of the sample."""
        return jnp.minimum(jnp.sqrt(s.batch.rows.parent_budget), self.settings.diffusion.heaviest_weight)

    def forget(self, batch: Batch, known: Decision) -> Decision:
        """Blanks what a fresh decision, which keeps every candidate and splits nothing, would still show."""
        return known

    def settle(self, batch: Batch, state: State) -> State:
        """Fills in the entries that follow from the others."""
        return state

    def draw(self, s: Situation, belief: Any, key: Array) -> tuple[Array, Array]:
        """A value for each entry, and how doubtful it was, from 0 to 1."""
        return belief.draw(key, self.settings.diffusion.probability_floor)

    def withhold(self, s: Situation, belief: Any, draw: Draw, key: Array) -> Array:
        """Draws made together can break a constraint that each keeps alone. Returns those that still go."""
        return draw.goes

    def conclude(self, s: Situation, known: Decision) -> Decision:
        """Makes up for earlier slips, after each round of sampling."""
        return known

    def reveal(self, s: Situation, value: Array, where: Array) -> State:
        hidden = s.state.hidden | {self.name: s.state.hidden[self.name] & ~where}
        return self.settle(s.batch, s.state._replace(known=self.write(s, value, where), hidden=hidden))
