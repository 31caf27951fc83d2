"""The Python door. `sayso` exports its names."""

from sayso.doors.library.firewall import Firewall
from sayso.doors.library.runner import Question, RefusedError, Result, ToolError

__all__ = ["Firewall", "Question", "RefusedError", "Result", "ToolError"]
