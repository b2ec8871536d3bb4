"""Things that are slow to open and can serve many calls: connection pools and worker processes."""

import asyncio
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from typing import Any, TypeVar

_T = TypeVar("_T")


class Resources:
    """Opens a resource for each use or, with `keep_open`, once until `close`. Kept ones belong to one event loop."""

    def __init__(self, *, keep_open: bool = False) -> None:
        self._keep_open = keep_open
        self._kept: dict[Hashable, Any] = {}
        self._opening = asyncio.Lock()
        self._stack = AsyncExitStack()

    @asynccontextmanager
    async def use(
        self, key: Hashable, open_resource: Callable[[], AbstractAsyncContextManager[_T]]
    ) -> AsyncIterator[_T]:
        if not self._keep_open:
            async with open_resource() as resource:
                yield resource
            return
        async with self._opening:
            if key not in self._kept:
                self._kept[key] = await self._stack.enter_async_context(open_resource())
        yield self._kept[key]

    async def close(self) -> None:
        self._kept.clear()
        await self._stack.aclose()
