"""Finding a config file, applying its preset and the command line's overrides."""

import difflib
import runpy
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from hygene_jax.errors import UserError

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the configs inside the package; a checkout has them beside it.
_SHIPPED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}


def load_config(spec: str, overrides: Mapping[str, Any] | None = None) -> ConfigDict:
    """Loads `tree`, `tree:smoke` or `path/to/file.py:preset`, then sets dotted keys."""
    location, preset = _split_preset(spec)
    path = Path(location) if location.endswith(".py") else _SHIPPED / f"{location}.py"
    if not path.is_file():
        shipped = ", ".join(sorted(file.stem for file in _SHIPPED.glob("*.py")))
        raise UserError(f"no config {location!r}: give a .py file or one of {shipped}")
    get_config = runpy.run_path(str(path)).get("get_config")
    if get_config is None:
        raise UserError(f"{path} defines no get_config(preset)")
    config = (get_config(preset) if preset else get_config()).lock()
    known = dict(flatten(config.to_dict()))
    for key, value in (overrides or {}).items():
        if key not in known:
            close = difflib.get_close_matches(key, known, n=1)
            raise UserError(
                f"unknown config key {key!r}" + (f"; did you mean {close[0]!r}?" if close else "")
            )
        config.update_from_flattened_dict({key: _typed_like(known[key], key, value)})
    return config


def config_name(spec: str) -> str:
    """`configs/tree.py:smoke` is `tree-smoke`: presets never share a default workdir."""
    location, preset = _split_preset(spec)
    return "-".join(filter(None, [Path(location).stem, preset]))


def parse_overrides(arguments: Sequence[str]) -> dict[str, str]:
    """Reads the `--config.KEY=VALUE` arguments that argparse left over."""
    overrides = {}
    for argument in arguments:
        flag, equals, value = argument.partition("=")
        if not (flag.startswith("--config.") and equals):
            raise UserError(f"unexpected argument {argument!r}; settings are written --config.KEY=VALUE")
        overrides[flag.removeprefix("--config.")] = value
    return overrides


def flatten(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _split_preset(spec: str) -> tuple[str, str]:
    location, colon, preset = spec.rpartition(":")
    return (location, preset) if colon and not spec.endswith(".py") else (spec, "")


def _typed_like(default: Any, key: str, value: Any) -> Any:
    try:
        if isinstance(default, bool):
            return _BOOLEANS[str(value).lower()]
        if isinstance(default, tuple):
            items = value.strip("()[]").split(",") if isinstance(value, str) else value
            sample = default[0] if default else ""
            return tuple(_typed_like(sample, key, str(item).strip(" '\"")) for item in items if item != "")
        return type(default)(str(value))
    except KeyError, ValueError, TypeError:
        raise UserError(f"config key {key!r} takes a {type(default).__name__}, not {value!r}") from None
