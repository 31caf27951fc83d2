"""Makes `sayso run` start sooner and hold less. Some clients start it for every call.

It changes how libraries load, so it is for that process alone, and never for a program that imports Sayso.
"""

import gc
import importlib.util
import sys
from importlib.abc import Loader
from types import ModuleType

# Each imports all that lies beneath it. The proxy uses a small part, and names those modules itself.
_EAGER_PACKAGES = ("mcp", "mcp.client", "mcp.server")
_FOR_HTTP = (
    "starlette.applications",
    "starlette.middleware",
    "starlette.middleware.authentication",
    "starlette.routing",
    "mcp.server.auth.middleware.auth_context",
    "mcp.server.auth.middleware.bearer_auth",
    "mcp.server.auth.provider",
    "mcp.server.auth.routes",
    "mcp.server.auth.settings",
    "mcp.server.streamable_http",
    "mcp.server.streamable_http_manager",
    "mcp.server.transport_security",
)


def prepare() -> None:
    """Defer what libraries build on import. Call it before anything heavy is imported."""
    gc.disable()  # imports make many objects and next to no garbage
    from pydantic import BaseModel

    # Of the protocol's hundreds of models, a session meets a handful.
    BaseModel.model_config["defer_build"] = True
    BaseModel.model_config["use_attribute_docstrings"] = False
    for name in _EAGER_PACKAGES:
        if name not in sys.modules and (spec := importlib.util.find_spec(name)) and spec.loader:
            sys.modules[name] = _on_demand(importlib.util.module_from_spec(spec), spec.loader)
            parent, _, child = name.rpartition(".")
            if parent:
                setattr(sys.modules[parent], child, sys.modules[name])


def import_server_for_stdio() -> None:
    """Import the SDK's `Server` without the web server that only `streamable_http_app` needs."""
    blanks = {name: ModuleType(name) for name in _FOR_HTTP if name not in sys.modules}
    for blank in blanks.values():
        vars(blank)["__getattr__"] = lambda name: None
    sys.modules.update(blanks)
    try:
        import mcp.server.lowlevel.server  # noqa: F401
    finally:
        for name in blanks:  # whoever imports one from now on gets the real one
            del sys.modules[name]


def settle() -> None:
    """Turn the garbage collector back on, once all is imported, and exempt what exists from it."""
    gc.freeze()
    gc.set_threshold(20_000)  # a large result makes many objects that all live until it is sent
    gc.enable()


def _on_demand(package: ModuleType, loader: Loader) -> ModuleType:
    """Make a package run its own code only when one of its names is first asked for."""

    def first_use(name: str) -> object:
        if name.startswith("__") or importlib.util.find_spec(f"{package.__name__}.{name}"):
            raise AttributeError(name)  # for a module, the import system then loads it
        vars(package).pop("__getattr__", None)
        loader.exec_module(package)
        return getattr(package, name)

    vars(package)["__getattr__"] = first_use
    return package
