"""The assistant: a door with two agents of its own, Autopilot and Claude, and the red team.

A *run* is one message and all that is done to answer it. It is a conversation of the agent `assistant`.
"""

from importlib.resources import files


def data_file(name: str) -> str:
    """Read one of the files in data/."""
    return (files(__package__) / "data" / name).read_text("utf-8")
