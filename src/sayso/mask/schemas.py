"""Widens a tool's JSON Schemas so that tokens are valid wherever they can stand."""

import re
from collections.abc import Callable

from sayso.terms import Json, JsonObject
from sayso.tokens import unbounded_pattern

_TOKEN_SHAPE = {"type": "string", "pattern": unbounded_pattern("[^}]+")}
_ON_TEXT = frozenset({"format", "pattern", "minLength", "maxLength", "enum", "const"})
_NOTES = frozenset({"title", "description", "default", "examples", "deprecated", "$id", "$anchor", "$schema"})
_ONE = ("items", "additionalItems", "additionalProperties", "contains", "unevaluatedItems")
_MANY = ("allOf", "anyOf", "oneOf", "prefixItems", "items")
_NAMED = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
# Masking can turn these either way, so they are dropped rather than widened.
_UNSTABLE = ("not", "if", "then", "else", "propertyNames", "unevaluatedProperties", "maxContains")
_PRIVATE_ARGUMENT = re.compile(
    r"e-?mail|phone|mobile|card|ssn|iban|account|routing|birth|dob|passw|secret|^vin$|^(to|cc|bcc)$", re.I
)


def widen_output(schema: Json) -> Json:
    """A schema that the masked form of anything valid against `schema` is valid against."""
    if not isinstance(schema, dict):
        return schema
    stable = {key: value for key, value in schema.items() if key not in _UNSTABLE}
    wide = _widen_parts(stable, "", lambda part, _: widen_output(part))
    if "oneOf" in wide:
        # A token may fit several of the options.
        either = {"anyOf": wide.pop("oneOf")}
        wide |= {"allOf": [*wide.get("allOf", []), either]} if "anyOf" in wide else either
        wide.pop("discriminator", None)
    if "patternProperties" in wide:
        wide["patternProperties"] = {**wide["patternProperties"], _TOKEN_SHAPE["pattern"]: {}}
    return _or_token(wide) if _refuses_tokens(wide) else wide


def widen_input(schema: Json, name: str = "") -> Json:
    """Admit tokens in the arguments that plainly take a private value; leave the rest as they are."""
    if not isinstance(schema, dict):
        return schema
    wide = _widen_parts(schema, name, widen_input)
    private = schema.get("format") in ("email", "idn-email") or _PRIVATE_ARGUMENT.search(name)
    return _or_token(wide) if private and "enum" not in wide and _refuses_tokens(wide) else wide


def _widen_parts(schema: JsonObject, name: str, widen: Callable[[Json, str], Json]) -> JsonObject:
    """A copy in which `widen` has had each subschema, with the name of the argument that it describes."""
    wide = dict(schema)
    for key, value in schema.items():
        if key in _MANY and isinstance(value, list):
            wide[key] = [widen(option, name) for option in value]
        elif key in _ONE:
            wide[key] = widen(value, name)
        elif key in _NAMED and isinstance(value, dict):
            wide[key] = {inner: widen(option, inner) for inner, option in value.items()}
    return wide


def declared_keys(schema: Json) -> set[str]:
    """The property names that a schema spells out. The agent has seen them, so they are not masked."""
    if isinstance(schema, list):
        return {key for item in schema for key in declared_keys(item)}
    if not isinstance(schema, dict):
        return set()
    named = [schema.get("properties"), schema.get("required")]
    own = {key for keys in named if isinstance(keys, dict | list) for key in keys if isinstance(key, str)}
    return own | declared_keys(list(schema.values()))


def types_of(schema: Json) -> set[str]:
    kind = schema.get("type") if isinstance(schema, dict) else None
    return {str(k) for k in kind} if isinstance(kind, list) else {kind} if isinstance(kind, str) else set()


def _refuses_tokens(schema: JsonObject) -> bool:
    types = types_of(schema)
    if types and not types & {"string", "number", "integer"}:
        return False
    return bool(_ON_TEXT & schema.keys()) or bool(types and "string" not in types)


def _or_token(schema: JsonObject) -> JsonObject:
    # Subschemas stay where they are, since a $ref may point into them.
    stays = _NOTES.union(_NAMED, _ONE)
    outer = {key: value for key, value in schema.items() if key in stays}
    inner = {key: value for key, value in schema.items() if key not in stays}
    return {**outer, "anyOf": [inner, dict(_TOKEN_SHAPE)]}
