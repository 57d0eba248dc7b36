"""JSON in and out, with a limit on nesting and line numbers in errors."""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from hygene_jax.errors import UserError, shown
from hygene_jax.formats.source import Source
from hygene_jax.hypergraph.arrays import plain

MAX_DEPTH = 100
Steps = Sequence[str | int]
Rule = tuple[Callable[[Any], bool], str]  # A test, and what passes it.
OBJECT: Rule = lambda value: type(value) is dict, "an object"
STRING_OR_OBJECT = re.compile(r'("(?:[^"\\]|\\.)*+")|\{(\s*\})?')


def decode(source: Source) -> Any:
    try:
        document = json.loads(source.text)
        if "{" in source.text:
            _check_depth([document], MAX_DEPTH)
    except json.JSONDecodeError as error:
        raise source.error(f"not valid JSON at column {error.colno}: {error.msg}", error.lineno) from None
    except ValueError:
        raise source.error("a number with too many digits", 1) from None
    except RecursionError:
        raise source.error(f"JSON nested past the limit of {MAX_DEPTH} levels", 1) from None
    return document


def _check_depth(items: Any, room: int) -> None:
    for item in items:
        if type(item) in (dict, list):
            if not room:
                raise RecursionError
            _check_depth(item.values() if type(item) is dict else item, room - 1)


def encode(value: Any) -> str:
    try:
        return json.dumps(value, separators=(",", ":"), allow_nan=False) + "\n"
    except TypeError, ValueError:
        return json.dumps(_plain(value), separators=(",", ":")) + "\n"


def error_at(source: Source, steps: Steps, message: str) -> UserError:
    """An error about the value that these keys and indices lead to, at the line of its object or key."""
    # Each object is given its place in the text, under the key "\b".
    text = source.text
    marked = STRING_OR_OBJECT.sub(lambda at: at[1] or f'{{"\\b":{at.start()}{at[2] or ","}', text)
    value, position = json.loads(marked), 0
    for step in steps:
        position = max(text.find(json.dumps(step), position), position) if type(step) is str else position
        position = value.get("\b", position) if type(value := value[step]) is dict else position
    subject = f"{steps[0]}{''.join(f'[{shown(step)}]' for step in steps[1:])} " if steps else ""
    return source.error(subject + message, text.count("\n", 0, position) + 1)


def require(source: Source, steps: Steps, value: Any, rule: Rule) -> None:
    if not rule[0](value):
        raise error_at(source, steps, f"must be {rule[1]}, not {shown(value)}")


def is_id(value: Any) -> bool:
    """To JSON Schema 1.0 is an integer, and true is not."""
    return type(value) in (int, str) or (type(value) is float and value.is_integer())


def as_id(value: Any) -> Any:
    return int(value) if type(value) is float else value


def _plain(value: Any) -> Any:
    """What JSON lacks becomes the nearest thing that it has: a set a list, NaN null, a date text."""
    if isinstance(value := plain(value), Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, set | frozenset | list | tuple):
        return list(map(_plain, value if isinstance(value, Sequence) else sorted(value, key=repr)))
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if isinstance(value, str | int | float | None) else str(value)
