"""Checks request bodies against the types in the vendors' own Python SDKs.

Reads lines of `[wire format, body]` on stdin. Prints each mismatch, and then exits 1. Unlike the SDKs, it
also refuses a field that the types lack, as the APIs do.
"""

import collections.abc
import json
import sys
import types
import typing
from typing import Any, Literal, Union

import typing_extensions
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

BODIES: dict[str, Any] = {
    "anthropic": MessageCreateParamsStreaming,
    "openai": CompletionCreateParamsStreaming,
    "responses": ResponseCreateParamsStreaming,
}
WRAPPERS = (typing_extensions.Required, typing_extensions.NotRequired, typing.Annotated)


def field_faults(value: dict[str, Any], kind: Any, path: str) -> list[str]:
    fields = typing_extensions.get_type_hints(kind, include_extras=True)
    required = [
        name for name, field in fields.items() if typing.get_origin(field) is typing_extensions.Required
    ]
    found = [f"{path}.{name} is missing" for name in required if name not in value]
    for name, inner in value.items():
        found += (
            faults(inner, fields[name], f"{path}.{name}") if name in fields else [f"{path}.{name} is unknown"]
        )
    return found


def faults(value: Any, kind: Any, path: str) -> list[str]:
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin in WRAPPERS:
        return faults(value, parts[0], path)
    if origin in (Union, types.UnionType):
        # The nearest member is one of the right shape, with the fewest faults inside.
        tried = [faults(value, part, path) for part in parts]
        return min(
            tried, key=lambda found: (any(fault.startswith(f"{path} is") for fault in found), len(found))
        )
    if typing_extensions.is_typeddict(kind) and isinstance(value, dict):
        return field_faults(value, kind, path)
    if origin in (dict, collections.abc.Mapping):
        fits = isinstance(value, dict)
    elif origin in (Literal, typing_extensions.Literal):
        fits = value in parts
    elif parts and isinstance(value, list):
        return [
            fault for index, item in enumerate(value) for fault in faults(item, parts[0], f"{path}[{index}]")
        ]
    else:
        fits = kind in (object, Any, type(value)) or (kind is float and isinstance(value, int))
    return [] if fits else [f"{path} is not {kind}"]


def main() -> int:
    requests = [json.loads(line) for line in sys.stdin]
    found = sorted({fault for wire, body in requests for fault in faults(body, BODIES[wire], wire)})
    print("\n".join(found) or f"{len(requests)} bodies fit")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
