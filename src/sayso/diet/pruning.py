"""Takes out of a tool's schemas what neither a validator nor the model uses."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from sayso.terms import Json, JsonObject

# Each schema of a tool, and what the Python SDK adds to the function's name to title it.
_SCHEMAS = {"inputSchema": "Arguments", "outputSchema": "Output"}
_REFERENCES = frozenset({"$ref", "$dynamicRef", "$recursiveRef"})
_SEPARATORS = re.compile(r"[\s_-]+")
# Anything deeper is left as it is, so that no upstream can exhaust the stack.
_DEEPEST = 64


def prune(tool: JsonObject) -> JsonObject:
    """A smaller `tool` that accepts the same inputs. `tool` is not changed; the two share what is kept."""
    pruned = dict(tool)
    for key, suffix in _SCHEMAS.items():
        if isinstance(schema := tool.get(key), dict):
            title = schema.get("title")
            if isinstance(title, str) and _names_the_tool(title.removesuffix(suffix), tool.get("name")):
                schema = {keyword: value for keyword, value in schema.items() if keyword != "title"}
            pruned[key] = _without_unused_definitions(_without_noise(schema, None, 0))
    return pruned


def _names_the_tool(title: str, name: Json) -> bool:
    # On the wire, the name may have its server's in front.
    return isinstance(name, str) and (_plain(name) == _plain(title) or name.endswith(f"_{title}"))


def _plain(name: str) -> str:
    return _SEPARATORS.sub("", name).casefold()


def _without_noise(schema: Json, name: str | None, depth: int) -> Json:
    """`schema` without comments, or a title that repeats the `name` that it is listed under."""
    if not isinstance(schema, dict) or depth > _DEEPEST:
        return schema
    kept: JsonObject = {}
    for key, value in schema.items():
        if key == "$comment" and isinstance(value, str):
            continue
        if key == "title" and isinstance(value, str) and name and _plain(value) == _plain(name):
            continue
        if key in BY_NAME and isinstance(value, dict):
            kept[key] = {child: _without_noise(each, child, depth + 1) for child, each in value.items()}
        elif key in IN_PLACE and isinstance(value, list):
            kept[key] = [_without_noise(each, None, depth + 1) for each in value]
        elif key in IN_PLACE:
            kept[key] = _without_noise(value, None, depth + 1)
        else:
            kept[key] = value
    return kept


def _without_unused_definitions(root: JsonObject) -> JsonObject:
    tables = {key: root[key] for key in DEFINITIONS if isinstance(root.get(key), dict)}
    if not tables:
        return root
    used: set[tuple[str, str]] = set()
    queue: list[Json] = [{key: value for key, value in root.items() if key not in tables}]
    while queue:
        for reference in _references(queue.pop()):
            start, *path = unquote(reference).split("/")
            # An anchor or a URL can lead into any definition, and so can a pointer to a whole table.
            if start != "#" or (len(path) == 1 and path[0] in tables):
                return root
            if path and path[0] in tables:
                table, name = path[0], path[1].replace("~1", "/").replace("~0", "~")
                if (table, name) not in used:
                    used.add((table, name))
                    queue.append(tables[table].get(name))
    kept = dict(root)
    for table, definitions in tables.items():
        kept[table] = {name: schema for name, schema in definitions.items() if (table, name) in used}
        if not kept[table]:
            del kept[table]
    return kept


def _references(value: Json) -> Iterator[str]:
    """Whatever may be a reference, in data too: a pointer can make a schema of any object."""
    stack: list[tuple[str, Json]] = [("", value)]
    while stack:
        key, each = stack.pop()
        if isinstance(each, dict):
            stack.extend(each.items())
        elif isinstance(each, list):
            stack.extend(("", item) for item in each)
        # OpenAPI's discriminator holds pointers under keys of its own.
        elif isinstance(each, str) and (key in _REFERENCES or each.startswith("#/")):
            yield each


# Where JSON Schema keeps subschemas, from draft 4 to 2020-12. Under any other key is data.

DEFINITIONS = ("$defs", "definitions")
# The value is a schema or a list of schemas.
IN_PLACE = frozenset({
    "additionalItems", "additionalProperties", "allOf", "anyOf", "contains", "contentSchema", "else", "if",
    "items", "not", "oneOf", "prefixItems", "propertyNames", "then", "unevaluatedItems",
    "unevaluatedProperties",
})  # fmt: skip
# The value maps names, which are not keywords, to schemas.
BY_NAME = frozenset({*DEFINITIONS, "dependencies", "dependentSchemas", "patternProperties", "properties"})


def schemas_in(root: Json) -> Iterator[JsonObject]:
    """`root` and every schema under it, outermost first. An upstream chooses the depth, so no recursion."""
    queue = [root]
    for schema in queue:
        if not isinstance(schema, dict):
            continue
        yield schema
        for key, value in schema.items():
            if key in IN_PLACE:
                queue.extend(value if isinstance(value, list) else [value])
            elif key in BY_NAME and isinstance(value, dict):
                queue.extend(value.values())
