"""Times the Python calls, and the commands that need labels, on a made-up network of each size.

python -m benchmarks.calls [--nodes=200,100000] [--only=NAME,...]

It needs XGI and HyperNetX. The model is a smoke run on the first size, and its programs are compiled already.
"""

import argparse
import contextlib
import functools
import tempfile
from collections.abc import Callable
from typing import Any

import networkx
import numpy as np
import pandas

import hygene_jax
from benchmarks import runs
from benchmarks.commands import network
from benchmarks.peer_worker import seconds
from hygene_jax import Hypergraph, interop

_CLASSES = 5


def calls(plain: Hypergraph, generator: Any) -> dict[str, Callable[[], object]]:
    """In an order in which each finds what it needs."""
    labelled, name = with_labels(plain), f"{plain.num_nodes}"
    for_xgi, for_hypernetx = (
        functools.cache(functools.partial(convert, labelled))
        for convert in (interop.to_xgi, interop.to_hypernetx)
    )
    objects = {
        "lists": plain.hyperedges(),
        "a matrix": plain.incidence_matrix(),
        "a DataFrame": pandas.DataFrame({"node": plain.members, "edge": plain.owners}),
        "NetworkX": networkx.Graph(each[:2] for each in plain.hyperedges() if each[1:]),
    }
    hygene_jax.write(labelled, f"{name}.hif.json")
    return {
        "write": lambda: hygene_jax.write(labelled, "new.hif.json"),
        "read": lambda: hygene_jax.read(f"{name}.hif.json"),
        **{f"from {kind}": functools.partial(interop.as_hypergraphs, each) for kind, each in objects.items()},
        "to XGI": for_xgi,
        "from XGI": lambda: interop.as_hypergraphs(for_xgi()),
        "to HyperNetX": for_hypernetx,
        "from HyperNetX": lambda: interop.as_hypergraphs(for_hypernetx()),
        "draw": lambda: hygene_jax.draw(labelled, "picture.png"),
        "annotate": lambda: generator.annotate(plain),
        "load": lambda: hygene_jax.load("model"),
        "export command": lambda: runs.run("export", "--workdir=model", f"--output=export-{name}"),
        "classify command": lambda: runs.run(
            "classify", f"--config.data.path={name}.hif.json", f"--workdir={name}"
        ),
    }


def with_labels(plain: Hypergraph) -> Hypergraph:
    regions = np.arange(plain.num_nodes) * _CLASSES // plain.num_nodes
    return plain.with_attributes(nodes={"label": [f"class {each}" for each in regions]})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=lambda text: list(map(int, text.split(","))), default=[200, 100_000])
    parser.add_argument("--only", type=lambda names: names.split(","))
    options, rng = parser.parse_args(), np.random.default_rng(0)
    networks = [network(rng, nodes) for nodes in options.nodes]
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        hygene_jax.write(with_labels(networks[0]), "first.hif.json")
        words = "generate first.hif.json --output=like.hif.json --config=custom:smoke --workdir=model"
        first = runs.run(*words.split()).seconds
        generator = hygene_jax.load("model")
        generator.annotate(networks[0])
        timed = [calls(each, generator) for each in networks]
        rows = ([name, *(seconds(each[name]) for each in timed)] for name in options.only or timed[0])
        runs.print_table(["seconds", *(f"{each:,} nodes" for each in options.nodes)], rows)
        print(f"\nThe generate command took {first:.0f} s on the first.")


if __name__ == "__main__":
    main()
