"""Data sets: the paper's synthetic families, and meshes."""
