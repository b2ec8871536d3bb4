"""Makes a judge's chat calls. Also a run's options for calls, and the connections and workers that they share."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, aclosing, asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from gate.errors import MeasureError
from gate.llm.dispatch import Dispatcher
from gate.llm.endpoint import read_endpoint
from gate.llm.pacing import Limiter
from gate.llm.request import ChatCall, Reply
from gate.llm.store import Store
from gate.text import counted, quoted

_log = logging.getLogger(__name__)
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
        """Yields the resource that is kept under this key, or else one that is opened now."""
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


@dataclass(frozen=True)
class CallOptions:
    """How a run makes its calls. It serves one event loop at a time.

    Copies made with `dataclasses.replace` share `resources` and `limiters`, and so are paced together.
    `sleep` waits between retries. Without `run_code`, a code judge is only read from the store.
    """

    store: Store
    environ: Mapping[str, str] = field(repr=False)
    offline: bool = False
    concurrency: int | None = None
    progress: bool = False
    run_code: bool = True
    sleep: Callable[[float], Awaitable[None]] = asyncio.sleep
    resources: Resources = field(default_factory=Resources, repr=False, compare=False)
    limiters: dict[tuple[str, str], Limiter] = field(default_factory=dict, repr=False, compare=False)


async def make_chat_calls(
    calls: Sequence[ChatCall], options: CallOptions, on_reply: Callable[[ChatCall, Reply], bool]
) -> None:
    """Makes one judge's calls. Each reply is stored, then passed to `on_reply`.

    Once that returns True no call starts, but replies already on their way are still stored and passed on.
    """
    if not calls:
        return
    model = calls[0].model
    if options.offline:
        raise MeasureError(
            f"The judge {quoted(model.judge)} needs {counted(len(calls), 'call')} with no stored reply, and this run "
            "is offline. Run once without --offline, or name the folder of stored replies with --cache.",
            code="offline",
        )
    endpoint = read_endpoint(model.endpoint, options.environ)
    limiter = options.limiters.setdefault((endpoint.url, model.name), Limiter(options.concurrency, endpoint.timeout))

    from gate.llm.client import Client  # Slow to import.

    async with options.resources.use(endpoint, lambda: aclosing(Client(endpoint))) as client:
        with progress_bar(len(calls), options.progress) as advance:

            def keep(call: ChatCall, reply: Reply) -> bool:
                options.store.put(call.key, reply)
                advance()
                return on_reply(call, reply)

            _log.info(
                "Asking %s at the endpoint %s, %d at once.", model.name, endpoint.name, limiter.concurrency.current
            )
            dispatcher = Dispatcher(client.send, limiter, keep, options.sleep)
            started = time.monotonic()
            await dispatcher.run(calls)
            _log.info("Sent %s in %.1f s.", counted(dispatcher.requests, "request"), time.monotonic() - started)


@contextmanager
def progress_bar(total: int, shown: bool) -> Iterator[Callable[[], object]]:
    """Yields the function that counts one call as done."""
    if not shown:
        yield lambda: None
        return
    from tqdm import tqdm

    with tqdm(total=total, desc="Asking the judge", unit="call", leave=False) as bar:
        yield bar.update
