"""Weights that follow their names, so that a saved model still fits after a feature or a head is added."""

from typing import Any

import numpy as np

from hygene_jax.errors import UserError
from hygene_jax.networks.interface import Names


def rearranged(tree: Any, saved: Names, wanted: Names, may_lose: bool = False) -> Any:
    """Nested dicts of weights or optimiser moments, in the `wanted` order, with zeros for new names."""
    lost = [
        name
        for layer in saved
        for name, width in saved[layer].items()
        if wanted.get(layer, {}).get(name) != width
    ]
    if lost and not may_lose:
        raise UserError(f"these weights use {lost[0]!r}, which this version lacks; upgrade hygene-jax")
    if not isinstance(tree, dict) or (
        saved == wanted and all(list(saved[k]) == list(wanted[k]) for k in saved)
    ):
        return tree
    return {
        key: _layer(key, value, saved[key], wanted[key])
        if key in saved
        else rearranged(value, saved, wanted, may_lose)
        for key, value in tree.items()
    }


def _layer(layer: str, arrays: dict[str, np.ndarray], saved: dict[str, int], wanted: dict[str, int]) -> dict:
    starts = dict(zip(saved, np.cumsum([0, *saved.values()]), strict=False))
    is_old = np.repeat([saved.get(name) == width for name, width in wanted.items()], list(wanted.values()))
    index = np.concatenate(
        [
            starts.get(name, 0) + np.arange(width) * (saved.get(name) == width)
            for name, width in wanted.items()
        ]
    )
    if layer.endswith("_head"):
        return {name: array[..., index] * is_old for name, array in arrays.items()}
    return {
        name: array[index] * is_old[:, None] if name == "kernel" else array for name, array in arrays.items()
    }
