"""Runs blocking work off the event loop. A build without threads replaces this module."""

from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

import anyio
from anyio import to_thread

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


async def in_thread(work: Callable[[*Arguments], T], *arguments: *Arguments, abandon: bool = False) -> T:
    """Run `work` in a worker thread. A cancelled caller waits for it to end, unless it may `abandon` it."""
    return await to_thread.run_sync(work, *arguments, abandon_on_cancel=abandon)


async def in_thread_regardless(work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    """As `in_thread`, for work that must be done even if the caller has been cancelled."""
    with anyio.CancelScope(shield=True):
        result = await in_thread(work, *arguments)
    return result  # noqa: RET504, since a type checker takes a scope to swallow errors
