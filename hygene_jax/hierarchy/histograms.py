"""How some count is spread in each of many hypergraphs: the share of its values that reach each mark."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy import special

# There is a mark at each count up to 32, and then sixteen in every doubling.
MARKS = np.append(np.arange(32), np.round(32 * 2 ** (np.arange(16 * 20) / 16))).astype(float)

Table = Float[np.ndarray, "graphs marks"]


class Counts(NamedTuple):
    values: Int[np.ndarray, " n"]
    graphs: Int[np.ndarray, " n"]


class Histograms(NamedTuple):
    shares: Table
    totals: Int[np.ndarray, "graphs 1"]

    @classmethod
    def of(cls, counts: Counts, graphs: int, least_width: int = 0) -> Histograms:
        of_values = np.searchsorted(MARKS, np.arange(counts.values.max(initial=0) + 1), "right") - 1
        width = max(int(of_values[-1]) + 2, least_width)  # No count reaches the last.
        tally = np.bincount(counts.graphs * width + of_values[counts.values], minlength=graphs * width)
        reaching = tally.reshape(-1, width)[:, ::-1].cumsum(axis=1)[:, ::-1]
        return cls(reaching / np.maximum(reaching[:, :1], 1), reaching[:, :1])

    def shortfall(self, wanted: Table) -> Table:
        """In log-odds: how many more of the counts should reach each mark."""
        shares = widened(wanted, self.shares.shape[1]), self.shares
        return np.subtract(
            *(special.logit((each * self.totals + 0.5) / (self.totals + 1)) for each in shares)
        )


def at_counts(table: Table, counts: Counts) -> Float[np.ndarray, " n"]:
    places = np.interp(np.arange(counts.values.max(initial=0) + 1), MARKS, np.arange(len(MARKS)))
    return between(table, counts.graphs, places[counts.values])


def widened(table: np.ndarray, marks: int) -> np.ndarray:
    return np.pad(table, [(0, 0)] * (table.ndim - 1) + [(0, marks - table.shape[-1])])


def stacked(tables: list[np.ndarray]) -> np.ndarray:
    width = max(each.shape[-1] for each in tables)
    return np.stack([widened(each, width) for each in tables])


def between(table: np.ndarray, rows: np.ndarray, places: np.ndarray) -> np.ndarray:
    """`table[rows, places]` for fractional places, which stop at the last."""
    last = table.shape[1] - 1
    before = np.minimum(places.astype(np.int64), last)
    low, high = table[rows, before], table[rows, np.minimum(before + 1, last)]
    return low + (high - low) * (places - before).reshape(places.shape + (1,) * (table.ndim - 2))
