"""Boils the sidecar's JSON Schema down to the rules that the engines' readers check it by.

readers/common/README.md describes them.
"""

import json
from typing import Any

Rule = dict[str, Any]
_WORDS = {"string": "text", "boolean": "true or false", "number": "a number", "integer": "a whole number"}


def _number(schema: Rule) -> Rule:
    # The least float32 stands for a bound that leaves 0 out.
    least, most = schema.get("minimum", 1e-38 if "exclusiveMinimum" in schema else None), schema.get("maximum")
    bounds = {key: value for key, value in (("least", least), ("most", most)) if value is not None}
    words = [f"at least {least:g}" if "minimum" in schema else "above 0"] if least is not None else []
    words += [f"at most {most:g}"] if most is not None else []
    says = " that is ".join(filter(None, (_WORDS[schema["type"]], " and ".join(words))))
    return {"type": "number", "says": says} | bounds | ({"whole": True} if schema["type"] == "integer" else {})


def _list(schema: Rule, named: Rule) -> Rule:
    items = [_options(item, named) for item in schema.get("prefixItems") or [schema["items"]]]
    while items[-2:] == 2 * items[-1:]:
        items.pop()
    length = {"length": schema["minItems"]} if "minItems" in schema else {}
    return {"type": "list", "says": f"a list of {length['length']}" if length else "a list", "items": items} | length


def _tagged(members: list[Rule]) -> Rule:
    """One object that has the fields of them all."""
    tags = [tag for member in members for tag in member["properties"]["type"]["enum"]]
    fields = {name: field for member in members for name, field in member["properties"].items()}
    return {"type": "object", "properties": fields | {"type": {"enum": tags}}, "required": ["type"]}


def _rule(schema: Rule, named: Rule) -> Rule | str:
    if "$ref" in schema:
        return str(schema["$ref"].rpartition("/")[2])
    if "enum" in schema:
        return {"type": "string", "says": f"one of {', '.join(schema['enum'])}", "values": schema["enum"]}
    if schema["type"] in ("number", "integer"):
        return _number(schema)
    if schema["type"] == "array":
        return _list(schema, named)
    if schema["type"] != "object":
        return {"type": schema["type"], "says": _WORDS[schema["type"]]}
    if "properties" not in schema:
        return {"type": "object", "says": "an object", "each": _options(schema["additionalProperties"], named)}
    fields = {name: _options(field, named) for name, field in schema["properties"].items()}
    return {"type": "object", "says": "an object", "fields": fields, "required": schema.get("required", [])}


def _options(schema: Rule, named: Rule) -> list[Rule | str]:
    if "discriminator" in schema:
        return [_rule(_tagged([named[str(_rule(member, named))] for member in schema["anyOf"]]), named)]
    return [_rule(option, named) for option in schema.get("anyOf", [schema]) if option.get("type") != "null"]


def rules_json(schema: bytes) -> str:
    """With a line for each named rule."""
    named = json.loads(schema)["$defs"]
    lines = (f'"{name}":{json.dumps(_rule(own, named), separators=(",", ":"))}' for name, own in named.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"
