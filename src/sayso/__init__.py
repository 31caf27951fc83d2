"""Sayso: a consent firewall for AI agents."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sayso.doors.library import Firewall, Question, RefusedError, Result, ToolError
    from sayso.errors import SaysoError, TokenError

__version__ = "0.1.0"
__all__ = ["Firewall", "Question", "RefusedError", "Result", "SaysoError", "TokenError", "ToolError"]


def __getattr__(name: str) -> object:
    """Loaded on first use, since every command imports this package."""
    if name not in __all__:
        raise AttributeError(f"module 'sayso' has no attribute {name!r}")
    from sayso import errors
    from sayso.doors import library

    return getattr(library, name, None) or getattr(errors, name)
