"""An output never costs the user a file."""

import shutil

import pytest

from hygene_jax import formats
from hygene_jax.errors import UserError
from hygene_jax.hypergraph import Hypergraph

PAIR, TRIPLE = [[1, 2]], [[1, 2, 3]]


def sizes(path):
    return [each.num_nodes for each in formats.read(path)]


def test_an_output_never_replaces_an_input(tmp_path):
    data = tmp_path / "data"
    formats.write(PAIR, data / "a.jsonl")
    formats.write(PAIR, data / "b-nverts.txt")
    formats.write([PAIR, TRIPLE], data / "c.json")
    (tmp_path / "soft.jsonl").symlink_to(data / "a.jsonl")
    (tmp_path / "hard.jsonl").hardlink_to(data / "a.jsonl")
    part = next((data / "c.json.parts").iterdir())
    for output, given in [
        (data / "a.jsonl", data / "a.jsonl"),
        (tmp_path / "soft.jsonl", data / "a.jsonl"),
        (tmp_path / "hard.jsonl", data),
        (data / "b-simplices.txt", data / "b-nverts.txt"),
        (part, data / "c.json"),
        (part, data),
        (data / "c.json", part),
    ]:
        formats.check_writable(output, inputs=[None, tmp_path / "other"])
        with pytest.raises(UserError, match="would replace the input"):
            formats.check_writable(output, inputs=[given])
    with pytest.raises(UserError, match="would replace the input"):
        formats.write(data / "a.jsonl", data / "a.jsonl")
    (data / "report.html").touch()
    formats.check_output(data / "report.html", [data])


def test_a_workdir_keeps_what_it_needs(tmp_path):
    run = tmp_path / "run"
    run.mkdir()
    (run / "workdir.json").write_text("{}")
    for name in (
        "workdir.json",
        "training-set.json",
        "calibration.json",
        "metrics.jsonl",
        "checkpoints/1/a.json",
    ):
        with pytest.raises(UserError, match=r"the workdir .* needs"):
            formats.write(PAIR, run / name)
    formats.write(PAIR, run / "samples.jsonl")
    formats.write(TRIPLE, tmp_path / "metrics.jsonl")
    assert sizes(tmp_path) == [3]  # A workdir inside a data folder is not data.


def test_modes_are_respected(tmp_path):
    path = tmp_path / "a.json"
    path.touch(0o600)
    formats.write([PAIR, PAIR], path)
    assert (path.stat().st_mode & 0o777, (tmp_path / "a.json.parts").stat().st_mode & 0o777) == (0o600, 0o700)
    path.chmod(0o444)
    with pytest.raises(UserError, match="read-only"):
        formats.write(TRIPLE, path)
    assert sizes(path) == [2, 2]


@pytest.mark.parametrize("named_exists", [False, True])
def test_benson_output_leaves_strangers_alone(tmp_path, named_exists):
    (tmp_path / "a-simplices.txt").write_text("mine")
    if named_exists:
        (tmp_path / "a-nverts.txt").write_text("5\n")
    with pytest.raises(UserError, match=r"a-simplices\.txt belongs to another"):
        formats.write(PAIR, tmp_path / "a-nverts.txt")
    assert (tmp_path / "a-simplices.txt").read_text() == "mine"


@pytest.mark.parametrize("keep", [shutil.move, shutil.copy])
def test_a_renamed_or_copied_collection_stays_whole(tmp_path, keep):
    formats.write([PAIR] * 5, tmp_path / "new.hif.json")
    keep(tmp_path / "new.hif.json", tmp_path / "keep.hif.json")
    formats.write([TRIPLE] * 2, tmp_path / "new.hif.json")
    assert sizes(tmp_path) == [2] * 5 + [3] * 2


def test_one_hypergraph_over_a_collection_leaves_no_parts(tmp_path):
    formats.write([PAIR] * 5, tmp_path / "a.hif.json")
    formats.write(TRIPLE, tmp_path / "a.hif.json")
    assert sizes(tmp_path) == [3] and [path.name for path in tmp_path.iterdir()] == ["a.hif.json"]


@pytest.mark.parametrize("name", ["a.jsonl", "many/"])
def test_an_iterator_is_written_as_it_goes_and_appears_only_whole(tmp_path, name):
    def samples(fail):
        yield from [Hypergraph.from_hyperedges([range(5000)])] * 16  # More than a file's buffer.
        assert sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file()) > 50_000
        assert not (tmp_path / name).exists()
        if fail:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        formats.write(samples(True), f"{tmp_path}/{name}")
    assert not list(tmp_path.iterdir())
    formats.write(samples(False), f"{tmp_path}/{name}")
    assert sizes(tmp_path / name) == [5000] * 16
