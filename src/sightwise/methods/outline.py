"""A JSON Schema as a short example. Shown the schema itself, a small model copies its keywords."""

import json
from typing import Any

_LIMITS = ("format", "pattern", "minimum", "maximum", "minItems", "maxItems", "maxLength")


def outline(schema: dict[str, Any]) -> str:
    """Such as `{"name": string, "tags": list of strings}`."""
    shown: set[str] = set()

    def shape(node: dict[str, Any]) -> str:
        if reference := node.get("$ref"):
            name = reference.rpartition("/")[2]
            defined = schema.get("$defs", schema.get("definitions", {}))
            if name in shown or name not in defined:
                return f"{name} object"
            shown.add(name)  # Once each, since definitions can nest without end.
            return describe(defined[name])
        if "enum" in node or "const" in node:
            return " or ".join(map(_json, node.get("enum", [node.get("const")])))
        for keyword, word in (("anyOf", " or "), ("oneOf", " or "), ("allOf", " and ")):
            if keyword in node and "properties" not in node:
                return word.join(map(describe, node[keyword]))
        if fields := node.get("properties"):
            return "{" + ", ".join(f"{_json(k)}: {describe(v)}" for k, v in fields.items()) + "}"
        if "items" in node:
            item = describe(node["items"])
            return f"list of {item}s" if item.isalpha() else f"[{item}]"
        kind = node.get("type", "value")
        return kind if isinstance(kind, str) else " or ".join(kind)

    def describe(node: Any) -> str:
        if not isinstance(node, dict):
            return "value"
        notes = [node["description"]] if "description" in node else []
        notes += [f"{name} {node[name]}" for name in _LIMITS if name in node]
        return shape(node) + (f" ({'; '.join(notes)})" if notes else "")

    return describe(schema)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
