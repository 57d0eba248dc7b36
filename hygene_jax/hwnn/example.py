"""A small generated bibliography to try things on: authors, in one of four fields, are the nodes."""

import numpy as np
from scipy import sparse

from hygene_jax.hwnn.network import Network

FIELDS = ("algebra", "biology", "chemistry", "dynamics")
_AUTHORS, _PAPERS, _VENUES, _TERMS = 400, 600, 12, 200


def example_network(seed: int = 0) -> Network:
    rng = np.random.default_rng(seed)
    author_fields, paper_fields = (np.arange(count) % len(FIELDS) for count in (_AUTHORS, _PAPERS))

    def picks(fields: np.ndarray, count: int, each: int, loyalty: float) -> sparse.csr_array:
        """Every row picks `each` of `count` objects, from its own field with probability `loyalty`."""
        rows = np.repeat(np.arange(len(fields)), each)
        anywhere = rng.integers(count, size=len(rows))
        at_home = anywhere - anywhere % len(FIELDS) + fields[rows]
        columns = np.where(rng.random(len(rows)) < loyalty, at_home, anywhere)
        return sparse.csr_array((np.ones(len(rows)), (rows, columns)), (len(fields), count))

    return Network(
        author_fields,
        features=picks(author_fields, _TERMS, each=12, loyalty=0.25),
        relations={
            ("paper", "author"): picks(paper_fields, _AUTHORS, each=3, loyalty=0.8),
            ("paper", "venue"): picks(paper_fields, _VENUES, each=1, loyalty=0.7),
        },
        node_type="author",
        classes=FIELDS,
    )
