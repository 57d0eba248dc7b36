"""Redrawing a grown hypergraph one small piece at a time, given all the rest. docs/method.md explains it.

`members` and `flips` offer alternatives, the `critic` weighs them, and `chain` repeats that.
"""
