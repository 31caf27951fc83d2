"""Spends less of the model's context, and loses nothing. Pure: a model for ranking is handed in.

A *tool* is an MCP tool definition, as JSON. The *fixed tools* are Sayso's own three, which stand in
for a long list. A *term* is a word as ranking compares it: split from its neighbours, folded, stemmed.
"""

from sayso.diet.fixed_tools import (
    CALL_TOOL,
    EXPAND,
    FIXED_TOOLS,
    SEARCH_TOOLS,
    cut,
    fitting,
    matches_text,
    model_tokens,
    pages,
)
from sayso.diet.pruning import prune
from sayso.diet.search import Embed, Index

__all__ = [
    "CALL_TOOL", "EXPAND", "FIXED_TOOLS", "SEARCH_TOOLS", "Embed", "Index", "cut", "fitting", "matches_text",
    "model_tokens", "pages", "prune",
]  # fmt: skip
