"""Lists the public Python names, with their parameters, methods and attributes."""

import dataclasses
import inspect
from importlib import import_module

from pydantic import BaseModel

MODULES = (
    "sayso",
    "sayso.detect",
    "sayso.detect.injection",
    "sayso.graph",
    "sayso.graph.consent",
    "sayso.graph.schema",
    "sayso.graph.mcp_server",
)
# Public, and in no `__all__`.
_ALSO = {"sayso": ["__version__"], "sayso.graph.mcp_server": ["main"]}
# Takes a record of the firewall's own, which no program can make.
_INTERNAL = {"sayso.Result.of"}
_PROTOCOLS = ("__enter__", "__exit__", "__aenter__", "__aexit__")


def observe():
    found = {}
    for name in MODULES:
        module = import_module(name)
        exported = getattr(module, "__all__", [])
        found[name] = {f"exports {each}" for each in exported}
        for each in (*exported, *_ALSO.get(name, ())):
            if hasattr(module, each):
                found |= _described(f"{name}.{each}", getattr(module, each))
    return {subject: facts for subject, facts in found.items() if subject not in _INTERNAL}


def _described(name, thing):
    if not inspect.isclass(thing):
        return {name: _parameters(thing) if callable(thing) else set()}
    found = {name: _class_facts(thing)}
    # Those of pydantic and the standard library are not ours to keep.
    for base in (base for base in thing.__mro__ if base.__module__.startswith("sayso")):
        for member in vars(base):
            is_public = not member.startswith(("_", "model_")) or member in _PROTOCOLS
            if is_public and inspect.isroutine(method := getattr(thing, member, None)):
                found[f"{name}.{member}"] = set() if member in _PROTOCOLS else _parameters(method)
    return found


def _class_facts(cls):
    attributes = {name for name, member in inspect.getmembers(cls) if isinstance(member, property)}
    if issubclass(cls, BaseModel):
        attributes = (attributes - set(dir(BaseModel))) | set(cls.model_fields)
    elif dataclasses.is_dataclass(cls):
        attributes |= {field.name for field in dataclasses.fields(cls)}
    facts = {f"has {name}" for name in attributes if not name.startswith("_")}
    if not issubclass(cls, Exception):
        return facts | _parameters(cls)
    bases = (base.__name__ for base in cls.__mro__[1:])
    return facts | {f"is caught as {name}" for name in bases if name in ("SaysoError", "ValueError")}


def _parameters(function):
    facts = {"is async"} if inspect.iscoroutinefunction(function) else set()
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for position, parameter in enumerate(parameters, 1):
        name, kind = parameter.name, parameter.kind
        if kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if kind is not parameter.KEYWORD_ONLY:
            facts.add(f"takes {name} at position {position}")
        if kind is not parameter.POSITIONAL_ONLY:
            facts.add(f"takes {name} by keyword")
        if parameter.default is parameter.empty:
            facts.add(f"requires {name}")
        elif isinstance(parameter.default, str | float | bool):
            facts.add(f"{name} defaults to {parameter.default!r}")
    return facts
