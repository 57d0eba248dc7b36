"""The package's imports: no cycles, no JAX on the host side, and no judge in the generator."""

import ast
import graphlib
import subprocess
import sys

import pytest

from tests.conftest import ROOT

FILES = {
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): file
    for file in (ROOT / "hygene_jax").rglob("*.py")
}
HOST = (
    "hypergraph",
    "config",
    "formats",
    "interop",
    "datasets",
    "evaluation",
    "hierarchy",
    "laws",
    "redrawing",
    "batching",
)
GENERATOR = ("hierarchy", "laws", "redrawing", "batching", "networks", "absorbing", "edm", "sampling")


def imports_of(file):
    """Also those inside functions and under TYPE_CHECKING."""
    found = set()
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
            found |= {name if name in FILES else node.module for name in names}
    return found


IMPORTS = {name: imports_of(file) for name, file in FILES.items()}


def reached_from(packages):
    waiting, reached = [name for name in FILES if name.partition(".")[2].partition(".")[0] in packages], set()
    while waiting:
        new = IMPORTS.get(waiting.pop(), set()) - reached
        reached, waiting = reached | new, waiting + list(new)
    return reached


def test_no_module_imports_itself_by_any_route():
    order = list(graphlib.TopologicalSorter(IMPORTS).static_order())
    assert order.index("hygene_jax.absorbing.process") < order.index("hygene_jax.api")


def test_host_code_does_not_import_jax():
    assert not {name.partition(".")[0] for name in reached_from(HOST)} & {"jax", "flax", "optax", "jraph"}
    assert "jax" in reached_from(["networks"])


def test_the_generator_never_sees_its_judge():
    assert not [name for name in reached_from(GENERATOR) if name.startswith("hygene_jax.evaluation")]


def test_no_two_classes_share_a_name():
    names = [
        node.name
        for file in FILES.values()
        for node in ast.parse(file.read_text()).body
        if isinstance(node, ast.ClassDef) and node.name[0] != "_"
    ]
    assert [name for name in names if names.count(name) > 1] == []


@pytest.mark.parametrize("command", ["train", "sample", "generate", "describe", "evaluate"])
def test_a_command_loads_jax_only_once_its_flags_are_checked(command):
    code = f"import sys, hygene_jax.{command}; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=False).returncode == 0
