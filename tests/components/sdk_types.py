"""Holds requests against the types of the providers' official SDKs.

The argument is a JSON file with a list of {"provider", "body"}. The output is a JSON list with one
complaint for each request, which is empty if the request has the right types.

The SDKs validate little themselves, and pass or drop fields that they do not know. So this walks
their annotations, and takes no field that they lack, but for those in EXTRA_FIELDS.
"""

import base64
import binascii
import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Required, Union, get_args, get_origin

import ollama
from anthropic.types import message_create_params as anthropic
from google.genai import types as gemini
from ollama._types import ChatRequest
from openai.types import chat
from openai.types.chat import completion_create_params as completions
from openai.types.responses import response_create_params as responses
from pydantic import BaseModel
from typing_extensions import TypedDict, get_type_hints, is_typeddict


class GeminiRequest(TypedDict, total=False):
    """The SDK has a type for each part of the body, and none for the whole."""

    contents: Required[list[gemini.Content]]
    systemInstruction: gemini.Content
    tools: list[gemini.Tool]
    generationConfig: gemini.GenerationConfig


REQUESTS: dict[str, Any] = {
    "openai-chat": completions.CompletionCreateParamsStreaming,
    "openai-responses": responses.ResponseCreateParamsStreaming,
    "anthropic": anthropic.MessageCreateParamsStreaming,
    "gemini": GeminiRequest,
    "ollama": ChatRequest,
}

# What elpis sends on purpose, although the SDK's type does not have it.
EXTRA_FIELDS: dict[Any, dict[str, Any]] = {
    # For llama.cpp and vLLM, and sent only to the user's own server.
    completions.CompletionCreateParamsStreaming: {"chat_template_kwargs": dict[str, bool]},
    # Sent back only to a server that is not OpenAI's.
    chat.ChatCompletionAssistantMessageParam: {"reasoning_content": str},
    # Older models take it. It is sent only if the user sets it, and dropped after a refusal.
    anthropic.MessageCreateParamsStreaming: {"temperature": float},
    # Ollama's server has these, and its Python client does not.
    ChatRequest: {"truncate": bool, "shift": bool},
    ollama.Message: {"tool_call_id": str},
    ollama.Message.ToolCall: {"id": str},
}

# Where Ollama's client takes anything, or takes another form than it sends.
WIRE_FORMS: dict[Any, dict[str, Any]] = {
    ChatRequest: {"messages": list[ollama.Message], "options": ollama.Options},
    ollama.Message: {"images": list[bytes]},
    ollama.Tool.Function: {"parameters": dict[str, Any]},
}


class Fault(NamedTuple):
    path: str
    problem: str


class Shape(NamedTuple):
    """An object's fields, by their names on the wire."""

    fields: dict[str, Any]
    required: set[str]


@cache
def shape_of(kind: Any) -> Shape:
    if is_typeddict(kind):
        fields = get_type_hints(kind, include_extras=True)
        required = {name for name, field in fields.items() if get_origin(field) is Required}
    else:
        kind.model_rebuild()
        named = {field.alias or name: field for name, field in kind.model_fields.items()}
        fields = {name: field.annotation for name, field in named.items()}
        required = {name for name, field in named.items() if field.is_required()}
    return Shape(fields | EXTRA_FIELDS.get(kind, {}) | WIRE_FORMS.get(kind, {}), required)


def object_faults(value: dict[str, Any], kind: Any, path: str) -> list[Fault]:
    shape = shape_of(kind)
    found = [Fault(f"{path}.{name}", "is missing") for name in shape.required - value.keys()]
    for name, field in value.items():
        if name in shape.fields:
            found += faults(field, shape.fields[name], f"{path}.{name}")
        else:
            found.append(Fault(f"{path}.{name}", f"is not a field of {kind.__name__}"))
    return found


def union_faults(value: Any, kinds: Sequence[Any], path: str) -> list[Fault]:
    """The faults against the alternative that comes nearest."""

    def distance(found: list[Fault]) -> tuple[bool, int]:
        is_another_kind = any(fault.path in (path, f"{path}.type") for fault in found)
        return is_another_kind, len(found)

    return min((faults(value, kind, path) for kind in kinds), key=distance)


def is_base64(value: str) -> bool:
    try:
        base64.b64decode(value, altchars=b"-_", validate=True)
    except binascii.Error:
        return False
    return True


def is_scalar_of(value: Any, kind: Any) -> bool:
    if get_origin(kind) is Literal:
        return any(type(value) is type(word) and value == word for word in get_args(kind))
    if kind is bytes:
        return isinstance(value, str) and is_base64(value)
    if kind is float:
        return type(value) in (int, float)
    if isinstance(kind, type) and issubclass(kind, Enum):
        return value in [member.value for member in kind]
    return type(value) is (NoneType if kind is None else kind)


def faults(value: Any, kind: Any, path: str) -> list[Fault]:
    origin, arguments = get_origin(kind), get_args(kind)
    if kind in (Any, object):
        return []
    if origin in (Annotated, Required):
        return faults(value, arguments[0], path)
    if origin in (Union, UnionType):
        return union_faults(value, arguments, path)
    if origin in (list, Iterable, Sequence) and isinstance(value, list):
        items = enumerate(value)
        return [it for at, item in items for it in faults(item, arguments[0], f"{path}[{at}]")]
    if origin in (dict, Mapping) and isinstance(value, dict):
        fields = value.items()
        return [it for name, item in fields for it in faults(item, arguments[1], f"{path}.{name}")]
    is_model = isinstance(kind, type) and issubclass(kind, BaseModel)
    if (is_model or is_typeddict(kind)) and isinstance(value, dict):
        return object_faults(value, kind, path)
    if is_scalar_of(value, kind):
        return []
    return [Fault(path, f"is {value!r:.60}, and no {kind!r:.100}")]


def main() -> None:
    complaints = []
    for request in json.loads(Path(sys.argv[1]).read_text()):
        found = faults(request["body"], REQUESTS[request["provider"]], request["provider"])
        complaints.append("\n".join(f"{fault.path} {fault.problem}" for fault in found))
    print(json.dumps(complaints))


if __name__ == "__main__":
    main()
