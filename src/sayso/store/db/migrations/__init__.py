"""The steps from each format version of the store to the next, and shorthand for columns.

Each migration spells out its own tables, so that later code cannot change them. Never change the shorthand.
"""

from typing import Any

from sqlalchemy import Column, Double, LargeBinary, Text


def keys(*names: str) -> list[Column[Any]]:
    return [Column(name, Text, primary_key=True) for name in names]


def texts(*names: str) -> list[Column[Any]]:
    return [Column(name, Text, nullable=False) for name in names]


def times(*names: str, nullable: bool = False) -> list[Column[Any]]:
    return [Column(name, Double, nullable=nullable) for name in names]


def sealed() -> Column[Any]:
    return Column("sealed", LargeBinary, nullable=False)
