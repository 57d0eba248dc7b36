"""Drawing one column: hidden classes come into view a few at a time, and are then drawn again in turn."""

from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import sparse, special

from hygene_jax.attributes.coding import HIDDEN, Code
from hygene_jax.attributes.frames import Frame
from hygene_jax.attributes.ties import Marks, TieFeedback, Ties, has_ties
from hygene_jax.hierarchy.level import rank_in_group
from hygene_jax.hypergraph import Hypergraph

Classes = Int[np.ndarray, " items"]
Logits = Float[np.ndarray, "items classes"]
Guess = Callable[[Classes], Logits]  # The network, given the classes in view.

# What is in view grows by this factor a round, from at least this share, and by at most one in so many.
_GROWTH, _FIRST_SHARE, _PARTS = 1.2, 1 / 2000, 16
_SWEEPS = 7  # Beyond the first, in which numbers are drawn again too.
_RENAMINGS = 2
# A new grouping is judged with these shares in view.
_VIEWS = 0.015, 0.02, 0.03, 0.04, 0.06
_MOST_REGROUPINGS, _UNEVEN = 8, 0.4
# Steering moves a logit by at most this much, so that it cannot overrule what the network is sure of.
_STRONGEST_STEER, _STEER_ROUNDS = 3.0, 6


def usual_guesses(code: Code) -> int:
    """About how often `reveal` calls the network for a large hypergraph. Growth counts as three sweeps."""
    return _PARTS * (4 + (0 if code.is_numeric else _SWEEPS))


def reveal(
    guess: Guess,
    code: Code,
    frame: Frame,
    hypergraphs: Sequence[Hypergraph],
    given: Classes,
    rng: np.random.Generator,
) -> Classes:
    """`given` with a class for each hidden item of the frame's `hypergraphs`."""
    draft = _Draft(guess, code, frame, hypergraphs, given, rng)
    draft.grow(draft.free)
    draft.sweep()
    if has_communities := code.part == "nodes" and draft.tied:
        draft.regroup()
    for done in range(0 if code.is_numeric else _SWEEPS):
        if has_communities and done < _RENAMINGS:
            draft.rename()
        draft.sweep(is_tied=True)
    return draft.classes


class _Draft:
    def __init__(
        self,
        guess: Guess,
        code: Code,
        frame: Frame,
        hypergraphs: Sequence[Hypergraph],
        given: Classes,
        rng: np.random.Generator,
    ) -> None:
        self._guess, self._code, self._rng = guess, code, rng
        self._weights = frame.padded(
            code.part, [code.weighings(each)[:, : len(code.least)] for each in hypergraphs]
        )
        self._graph, graphs, real = frame.graph[code.part], len(frame.class_index), frame.is_real(code.part)
        self._by_graph = sparse.csr_array(
            (real * 1.0, (self._graph, np.arange(len(real)))), (graphs, len(real))
        )
        # Where gaps are filled, the given values say what the shares and the classes' names are.
        self._is_filling = self._by_graph @ (given != HIDDEN) > 0
        self._offsets = np.zeros((graphs, self._weights.shape[1], code.count))
        self.classes, self.free = given.copy(), real & (given == HIDDEN)
        self.totals = self._by_graph.sum(axis=1)
        self._frame, self._views = frame, [rng.random(len(given)) < rate for rate in _VIEWS]
        ties = code.ties and Ties(**{name: np.array(each) for name, each in code.ties.items()})
        self.tied = {
            graph: (np.flatnonzero(self._graph == graph), TieFeedback(ties, each, code.part))
            for graph, each in enumerate(hypergraphs)
            if ties and has_ties(each) and not self._is_filling[graph]
        }

    def grow(self, items: Bool[np.ndarray, " items"], allowed: np.ndarray | None = None) -> None:
        """Hides the items, and draws them in ever larger rounds."""
        self.classes[items], self._offsets[:] = HIDDEN, 0
        times = _times(self._frame, self._code.part, self._rng)
        share = max(1 / self.totals.max(initial=1), _FIRST_SHARE)
        while (hidden := items & (self.classes == HIDDEN)).any():
            self._draw(hidden & (times <= share), allowed)
            share = min(share * _GROWTH, share + 1 / _PARTS)

    def sweep(self, is_tied: bool = False) -> None:
        turns = (_times(self._frame, self._code.part, self._rng) * _PARTS).astype(int)
        for turn in range(_PARTS):
            chosen, favour = self.free & (turns == turn), np.zeros((len(turns), self._code.count))
            for items, feedback in self.tied.values() if is_tied else ():
                own = np.flatnonzero(chosen[items])
                favour[items[own]] = feedback.log_odds(self._marks(items), own)
            spread = np.ptp(favour, axis=1, keepdims=True) / (2 * _STRONGEST_STEER)
            self._draw(chosen, favour=favour / np.maximum(spread, 1))

    def rename(self) -> None:
        for graph, (nodes, feedback) in self.tied.items():
            names = feedback.names(self._marks(nodes), self._rng)
            self._offsets[graph] *= (names == np.arange(len(names))).all()
            self.classes[nodes] = names[self.classes[nodes]]

    def regroup(self) -> None:
        """Where two communities took one name, draws the fullest and the emptiest class anew."""
        graphs = np.arange(len(self.totals))
        for _ in range(_MOST_REGROUPINGS):
            surplus = self._surplus(self.classes)[:, 0]
            fullest, emptiest = surplus.argmax(axis=1), surplus.argmin(axis=1)
            gaps = np.abs(surplus) / (self.totals[:, None] * self._code.shares + 1)
            is_uneven = np.isin(graphs, list(self.tied)) & (
                np.maximum(gaps[graphs, fullest], gaps[graphs, emptiest]) > _UNEVEN
            )
            if not is_uneven.any():
                return
            allowed, before = np.zeros(surplus.shape, bool), self.classes.copy()
            allowed[graphs, fullest] = allowed[graphs, emptiest] = True
            self.grow(self.free & is_uneven[self._graph] & allowed[self._graph, self.classes], allowed)
            self.sweep()
            self.classes = np.where(
                (self._merits(self.classes) > self._merits(before))[self._graph], self.classes, before
            )

    def _marks(self, items: Int[np.ndarray, " items"]) -> Marks:
        return np.eye(self._code.count)[self.classes[items]]

    def _draw(
        self,
        chosen: Bool[np.ndarray, " items"],
        allowed: np.ndarray | None = None,
        favour: Logits | float = 0,
    ) -> None:
        """`allowed` is [graphs, classes]."""
        if not chosen.any():
            return
        self.classes[chosen] = HIDDEN
        hidden = np.flatnonzero(self.free & (self.classes == HIDDEN))
        logits, graph = (self._guess(self.classes) + favour)[hidden], self._graph[hidden]
        logits[self._is_filling[graph], self._code.gap :] = -np.inf
        logits = logits if allowed is None else np.where(allowed[graph], logits, -np.inf)
        logits = self._steered(logits, hidden)[chosen[hidden]]
        self.classes[chosen] = np.argmax(logits + self._rng.gumbel(size=logits.shape), axis=1)

    def _merits(self, classes: Classes) -> Float[np.ndarray, " graphs"]:
        """The log-likelihood with little in view, less what steering could pay for each misplaced node."""
        total = np.zeros(len(classes))
        for view in self._views:
            logits = special.log_softmax(self._guess(np.where(view, classes, HIDDEN)), axis=1)
            total += logits[np.arange(len(classes)), classes] * ~view
        misplaced = np.abs(self._surplus(classes)).sum(axis=2).mean(axis=1) / 2
        return self._by_graph @ total / len(self._views) - _STRONGEST_STEER * misplaced

    def _surplus(self, classes: Classes) -> Float[np.ndarray, "graphs weighings classes"]:
        tallies = self._tallies(classes[:, None] == np.arange(self._code.count))
        return tallies - self._within_range(tallies)

    def _tallies(
        self, marks: Logits, items: np.ndarray | slice = slice(None)
    ) -> Float[np.ndarray, "graphs weighings classes"]:
        by_graph = self._by_graph[:, items]
        return np.stack([by_graph @ (marks * each[:, None]) for each in self._weights[items].T], axis=1)

    def _within_range(self, tallies: np.ndarray) -> np.ndarray:
        totals = self.totals[:, None, None]
        return np.clip(tallies, totals * self._code.least, totals * self._code.most)

    def _steered(self, logits: Logits, hidden: Int[np.ndarray, " items"]) -> Logits:
        """Shifted so that each class's expected shares lie in the range that training hypergraphs have."""
        offsets, graph, excess = self._offsets, self._graph[hidden], self._weights[hidden, 1:] - 1
        in_view = self._tallies(self.classes[:, None] == np.arange(self._code.count))

        def shifted() -> Logits:
            shifts = offsets[graph, 0] + np.einsum("iwc,iw->ic", offsets[graph, 1:], excess)
            return logits + np.clip(shifts, -_STRONGEST_STEER, _STRONGEST_STEER)

        wanted = (
            self._within_range(in_view + self._tallies(special.softmax(logits, axis=1), hidden)) - in_view
        )
        wanted, by_graph = np.maximum(wanted, 0), self._by_graph[:, hidden]
        for _ in range(_STEER_ROUNDS):
            chances = special.softmax(shifted(), axis=1)
            expected = self._tallies(chances, hidden)
            ratios = (wanted[:, 0] + 0.5) / (expected[:, 0] + 0.5)
            offsets[:, 0] += np.log(ratios)
            spreads = np.stack([by_graph @ (chances * each[:, None] ** 2) + 4 for each in excess.T], axis=1)
            offsets[:, 1:] += (wanted[:, 1:] - ratios[:, None] * expected[:, 1:]) / spreads / excess.shape[1]
            offsets[:] = (
                np.clip(offsets, -_STRONGEST_STEER, _STRONGEST_STEER) * ~self._is_filling[:, None, None]
            )
        return shifted()


def _times(frame: Frame, part: str, rng: np.random.Generator) -> Float[np.ndarray, " items"]:
    """From 0 to 1, evenly spread over each hypergraph; for incidences, over each hyperedge."""
    groups = frame.incidences.edge if part == "incidences" else frame.graph[part]
    order, ranks = rng.permutation(len(groups)), np.empty(len(groups))
    ranks[order] = rank_in_group(groups[order])
    counts = np.bincount(groups)
    return (ranks + rng.random(len(counts))[groups]) / counts[groups]
