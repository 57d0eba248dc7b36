"""Scoring generated hypergraphs against real ones."""
