"""The networks and the noise processes that they learn to undo."""
