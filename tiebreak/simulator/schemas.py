"""The JSON schemas that strict structured output refuses."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import orjson

from tiebreak.simulator.exchange import ApiError

_KEYWORDS = {
    *("type", "properties", "required", "additionalProperties", "items", "minItems"),
    *("enum", "const", "anyOf", "allOf", "$ref", "$defs", "definitions", "$schema"),
    *("pattern", "format", "title", "description", "default"),
}
_OPENAI_KEYWORDS = _KEYWORDS | {
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "maxItems"),
}
_MOST_OPTIONAL = 24
_MOST_UNIONS = 16


def check_schema(schema: dict[str, Any], *, claude: bool) -> None:
    if fault := _fault(orjson.dumps(schema), claude):
        where = "output_config.format.schema" if claude else "Invalid schema for response_format"
        raise ApiError(f"{where}: {fault}")


def resolve(node: dict[str, Any], root: dict[str, Any]) -> dict[str, Any]:
    """The node that a local $ref points to, or the node itself."""
    if "$ref" not in node:
        return node
    for name in node["$ref"].split("/")[1:]:
        root = root[name]
    return root


@lru_cache(maxsize=1024)
def _fault(encoded: bytes, claude: bool) -> str | None:
    schema = orjson.loads(encoded)
    try:
        nodes = list(_nodes(schema, schema))
    except RecursionError:
        return "recursive schemas are not supported"
    optional = unions = 0
    for node in nodes:
        if unknown := node.keys() - (_KEYWORDS if claude else _OPENAI_KEYWORDS):
            return f"{min(unknown)!r} is not supported"
        if node.get("type") == "object" and node.get("additionalProperties") is not False:
            return "additionalProperties must be false on every object"
        if claude and node.get("minItems", 0) > 1:
            return "minItems must be 0 or 1"
        optional += len(node.get("properties", {}).keys() - set(node.get("required", ())))
        unions += "anyOf" in node or isinstance(node.get("type"), list)
    if optional > (_MOST_OPTIONAL if claude else 0):
        return "too many properties are missing from 'required'"
    return "too many properties have union types" if claude and unions > _MOST_UNIONS else None


def _nodes(node: dict[str, Any], root: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield node
    children = [
        *node.get("properties", {}).values(),
        *node.get("anyOf", ()),
        *node.get("allOf", ()),
    ]
    if "items" in node:
        children.append(node["items"])
    if "$ref" in node:
        children.append(resolve(node, root))
    for child in children:
        yield from _nodes(child, root)
