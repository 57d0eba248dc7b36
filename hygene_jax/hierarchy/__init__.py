"""Hypergraphs at many resolutions: coarsening, and the expansion that inverts it."""
