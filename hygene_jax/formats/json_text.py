"""JSON in and out, with a limit on nesting and line numbers in errors."""

from __future__ import annotations

import json
import re
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from hygene_jax.errors import UserError
from hygene_jax.formats.source import Source, shown

MAX_DEPTH = 100
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}\n'))
_PUNCTUATION = re.compile(r"[\s,:]*")

Steps = Sequence[str | int]


def decode(source: Source, text: str, first_line: int = 1) -> Any:
    if text.count("[") + text.count("{") > MAX_DEPTH and (line := _too_deep(text)) is not None:
        raise source.error(f"JSON nested past the limit of {MAX_DEPTH} levels", first_line + line)
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        found = text[error.pos : error.pos + 20].partition("\n")[0]
        message = (
            f"not valid JSON at column {error.colno}, {shown(found) if found else 'the end'}: {error.msg}"
        )
        raise source.error(message, first_line + error.lineno - 1) from None
    except ValueError:
        digits = re.search(r"\d{640}", text)
        line = first_line + text.count("\n", 0, digits.start() if digits else 0)
        raise source.error("a number with too many digits", line) from None


def encode(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), default=_plain) + "\n"


def error_at(source: Source, steps: Steps, message: str) -> UserError:
    """An error about the value that these keys and indices lead to."""
    place = "".join(f"[{shown(step)}]" for step in steps[1:])
    subject = f"{steps[0]}{place} " if steps else ""
    return source.error(subject + message, source.line_at(_position(source.text, steps)))


def is_id(value: Any) -> bool:
    """To JSON Schema 1.0 is an integer, and true is not."""
    return type(value) in (int, str) or (type(value) is float and value.is_integer())


def as_ids(values: list[Any]) -> list[Hashable]:
    if float not in set(map(type, values)):
        return values
    return [int(value) if type(value) is float and value.is_integer() else value for value in values]


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise UserError(f"JSON cannot hold the attribute value {shown(value)}")


def _too_deep(text: str) -> int | None:
    """How many lines come before the nesting passes the limit."""
    data = text.encode().replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE)
    depth, quoted, block = 0, False, 2**20
    for start in range(0, len(data), block):
        codes = np.frombuffer(data[start : start + block], np.uint8)
        in_string = np.logical_xor.accumulate(codes == ord('"')) ^ quoted
        steps = ((codes == ord("[")) | (codes == ord("{"))).astype(np.int8)
        steps -= (codes == ord("]")) | (codes == ord("}"))
        depths = depth + (steps * ~in_string).cumsum()
        if depths.max() > MAX_DEPTH:
            return data.count(b"\n", 0, start + int((depths > MAX_DEPTH).argmax()))
        depth, quoted = depths[-1], in_string[-1]
    return None


def _position(text: str, steps: Steps) -> int:
    decoder = json.JSONDecoder()

    def next_value(position: int) -> int:
        gap = _PUNCTUATION.match(text, position)
        return gap.end() if gap else position

    position = next_value(0)
    for step in steps:
        is_object = text[position] == "{"
        position, index = next_value(position + 1), 0
        found = None
        while text[position] not in "]}":
            key = index
            if is_object:
                key, end = decoder.raw_decode(text, position)
                position = next_value(end)
            if key == step:
                found = position  # Of two equal keys, the last one counts.
                if not is_object:
                    break
            position, index = next_value(decoder.raw_decode(text, position)[1]), index + 1
        position = position if found is None else found
    return position
