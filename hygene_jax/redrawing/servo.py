"""From a sample's error to the log-odds that correct it: at once, and again as its sum over the readings."""

import numpy as np

from hygene_jax.hierarchy.histograms import widened

# For each kind of error, its gain and the share of it that is summed at each reading.
_TUNING = {
    "degrees": (3.0, 0.15),
    "pair_degrees": (7.0, 0.15),
    "intersections": (6.0, 0.15),
    "roles": (2.5, 0.05),
    "rare_roles": (4.0, 0.1),
    "mixing": (2.0, 0.15),
    "loyalty": (8.0, 0.1),
    "purity": (2.0, 0.1),
    "make_up": (2.0, 0.1),
    "traces": (4.0, 0.3),
    "tones": (3.0, 0.03),
}
_STRONGEST = 6.0


class Servo:
    def __init__(self, kind: str) -> None:
        (self.gain, self._summing), self._sum = _TUNING[kind], np.zeros(1)

    def force(self, error: np.ndarray) -> np.ndarray:
        width = max(error.shape[-1], self._sum.shape[-1])  # A histogram may grow.
        error, before = widened(self.gain * error, width), widened(self._sum, width)
        self._sum = np.clip(before + self._summing * error, -_STRONGEST, _STRONGEST)
        return np.clip(error + self._sum, -_STRONGEST, _STRONGEST)
