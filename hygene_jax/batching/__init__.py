"""From expansions to padded arrays of fixed shape, in NumPy."""
