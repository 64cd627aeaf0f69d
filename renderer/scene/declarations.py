"""Reads what a struct declares about its fields, so that each option is written down once.

Blender's properties, the sidecar's validation and schema, `--set` and the reference page all come from it.
"""

import functools
from typing import Any, NamedTuple, get_args, get_type_hints

from msgspec import Meta, Struct, inspect


def about(title: str, description: str, blender: str = "", **limits: Any) -> Meta:
    """`blender` names Blender's own control, for an option that needs no property of ours."""
    return Meta(title=title, description=description, extra={"blender": blender}, **limits)


class Declaration(NamedTuple):
    name: str
    type: inspect.Type
    default: Any
    title: str
    description: str
    blender_control: str
    # In the order declared; msgspec sorts them.
    choices: tuple[str, ...]


@functools.cache
def declarations(struct: type[Struct]) -> list[Declaration]:
    info: Any = inspect.type_info(struct)
    hints = get_type_hints(struct)
    return [
        Declaration(
            field.name,
            field.type.type,
            field.default,
            field.type.extra_json_schema["title"],
            field.type.extra_json_schema["description"],
            field.type.extra["blender"],
            get_args(hints[field.name]) if isinstance(field.type.type, inspect.LiteralType) else (),
        )
        for field in info.fields
    ]


def allowed_values(declaration: Declaration) -> str:
    return ", ".join(declaration.choices) or _in_words(declaration.type)


def _in_words(kind: Any) -> str:
    match kind:
        case inspect.BoolType():
            return "true, false"
        case inspect.VarTupleType():
            return "a list of names"
        case inspect.TupleType():
            return f"{len(kind.item_types)} numbers, each {_in_words(kind.item_types[0])}"
        case inspect.UnionType():
            return f"{_in_words(kind.types[0])}, or null"
    return f"{kind.ge:g} to {kind.le:g}"
