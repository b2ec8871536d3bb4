"""Makes a judge's chat calls side by side, retries them, and tells a refused case from a refused key or setting.

Also a run's options for calls, the connections and workers that they share, and a quicker import of the SDK.
"""

import asyncio
import logging
import random
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, aclosing, asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import Any, TypeVar

from gate.errors import MeasureError
from gate.interrupt import GracefulTasks
from gate.llm.endpoint import read_endpoint, url_digest
from gate.llm.pacing import Limiter
from gate.llm.request import ChatCall, Failure, Reply
from gate.llm.store import Store, with_origin
from gate.text import counted, quoted

_log = logging.getLogger(__name__)
_T = TypeVar("_T")

_OUTAGE_SECONDS = 150
_FIRST_BACKOFF = 0.25
_MAX_BACKOFF = 15
# Enough backoffs to fill _OUTAGE_SECONDS. It ends the retries only where `Retry-After` is 0.
_MAX_ATTEMPTS = 20
_MAX_ATTEMPTS_BY_CODE = {"timeout": 3, "rate_limit": 30}
# From an endpoint that has never replied, these mean a wrong address more often than an outage.
_MAX_ATTEMPTS_IF_NEVER_REPLIED = {"unreachable": 3, "not_a_completion": 5}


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

    @asynccontextmanager
    async def held(self) -> AsyncIterator[None]:
        """Keeps whatever is opened in this context open until its end."""
        if self._keep_open:
            yield
            return
        self._keep_open = True
        try:
            yield
        finally:
            self._keep_open = False
            await self.close()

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


def stored_chat_replies(endpoint: str, options: CallOptions) -> Callable[[str], Reply | None]:
    """Returns a function that finds a call's stored reply: from this endpoint's URL, or offline from any."""
    store, here = options.store, url_digest(endpoint, options.environ)

    def find(key: str) -> Reply | None:
        reply = store.get(with_origin(key, here))
        if reply is None and options.offline:
            return store.get(max((with_origin(key, each) for each in {"", *store.origins()}), key=store.stored_at))
        return reply or store.get(key)

    return find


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

    origin = url_digest(model.endpoint, options.environ)

    from gate.llm.client import Client  # Slow to import.

    async with options.resources.use(endpoint, lambda: aclosing(Client(endpoint))) as client:
        with progress_bar(len(calls), options.progress) as advance:

            def keep(call: ChatCall, reply: Reply) -> bool:
                options.store.put(with_origin(call.key, origin), reply)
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


class Retries:
    """The failed attempts of one call. Backoff is exponential, with jitter."""

    def __init__(self) -> None:
        self._codes: list[str] = []
        self._waited = 0.0

    @property
    def attempts(self) -> int:
        return len(self._codes)

    def next_wait(self, failure: Failure, *, has_replied: bool) -> float | None:
        """Counts the failure. Returns the seconds to wait before another attempt, or None to give up."""
        self._codes.append(failure.code)
        attempts = self._codes.count(failure.code)
        most_attempts = _MAX_ATTEMPTS_BY_CODE.get(failure.code, _MAX_ATTEMPTS)
        if not has_replied:
            most_attempts = _MAX_ATTEMPTS_IF_NEVER_REPLIED.get(failure.code, most_attempts)
        if not failure.is_temporary or failure.asks_too_long_a_wait:
            return None
        if attempts >= most_attempts or self._waited >= _OUTAGE_SECONDS:
            return None
        if failure.retry_after == 0:
            return 0.0
        backoff: float = min(_FIRST_BACKOFF * 2 ** (attempts - 1), _MAX_BACKOFF) * random.uniform(0.75, 1)
        wait = max(backoff, failure.retry_after or 0)
        if failure.code != "rate_limit":  # That is no outage.
            self._waited += wait
        return wait

    def why_given_up(self, failure: Failure) -> str:
        """Returns the sentence that follows the failure's own message. A refusal needs none."""
        if not failure.is_temporary:
            return ""
        if failure.asks_too_long_a_wait:
            return f"It asks for a wait of {failure.retry_after:,.0f} seconds. Run again then."
        return (
            f"Gave up after {counted(self.attempts, 'attempt')}; "
            "another run asks only for the replies that are missing."
        )


class Dispatcher:
    """Makes a list of calls, until all have a reply, one fails for good, or `on_reply` returns True.

    A case is at fault only if its call fails, the endpoint then answers the same prompt about another case, and
    the call fails again. An earlier answer proves nothing, since the key may have been revoked in between.
    """

    def __init__(
        self,
        send: Callable[[ChatCall], Awaitable[Reply | Failure]],
        limiter: Limiter,
        on_reply: Callable[[ChatCall, Reply], bool],
        sleep: Callable[[float], Awaitable[None]],
    ) -> None:
        self.requests = 0
        self._send = send
        self._limiter = limiter
        self._on_reply = on_reply
        self._sleep = sleep
        self._tasks = GracefulTasks()
        # By the id of its prompt: the answered call that was sent last, and that request's number.
        self._answered: dict[int, tuple[int, ChatCall]] = {}
        self._control_lock = asyncio.Lock()

    async def run(self, calls: Sequence[ChatCall]) -> None:
        waiting = iter(calls)

        async def work() -> None:
            for call in waiting:
                if self._tasks.is_stopped:
                    return
                await self._make(call)

        await self._tasks.run(work, min(len(calls), self._limiter.concurrency.maximum))

    async def _make(self, call: ChatCall) -> None:
        """Sends the call until it has a reply, its case is found to be at fault, or it fails for good."""
        retries = Retries()
        checked_statuses = set()
        while not self._tasks.is_stopped:
            # A failed call keeps its permit while it waits, so that a failing endpoint is not sent every case.
            permit = await self._limiter.acquire(is_retry=retries.attempts > 0)
            try:
                result = await self._request(call)
                if isinstance(result, Reply):
                    self._limiter.on_reply(permit, time.monotonic())
                    self._deliver(call, result)
                    return
                self._limiter.on_failure(permit, time.monotonic(), result)
                wait = self._next_wait(call, result, retries)
                if result.code == "rate_limit":  # The limiter does the waiting, for all calls at once.
                    if wait is None or self._limiter.is_exhausted:
                        raise result.error(retries.why_given_up(result))
                elif wait is not None:
                    await self._sleep(0 if self._tasks.is_stopped else wait)
                elif result.status in checked_statuses:
                    self._deliver(call, _rejection(call, result, retries))
                    return
                elif await self._answers_others(call, retry=not result.is_temporary):
                    checked_statuses.add(result.status)
                else:
                    raise result.error(retries.why_given_up(result))
            finally:
                self._limiter.release()

    async def _answers_others(self, call: ChatCall, *, retry: bool) -> bool:
        """Returns whether the endpoint answers this prompt about another case, now that this call has failed.

        Unless a later request has been answered, it sends a control: an answered call again, or a dummy case.
        """
        failed_at = self.requests
        retries = Retries()
        async with self._control_lock:
            while not self._tasks.is_stopped:
                number, answered = self._answered.get(id(call.prompt), (0, None))
                if number > failed_at:
                    return True
                _log.info("Sending a control request, to see whether only call %.8s fails.", call.key)
                control = answered or call.with_dummy_case()
                result = await self._request(control)
                if isinstance(result, Reply):
                    return True
                if not retry or not result.is_temporary:
                    break
                wait = self._next_wait(control, result, retries)
                if wait is None or self._tasks.is_stopped:
                    raise result.error(retries.why_given_up(result))
                await self._sleep(wait)
        return False

    async def _request(self, call: ChatCall) -> Reply | Failure:
        """Sends the call once, and remembers it as a control if it is answered."""
        self.requests += 1
        number = self.requests
        with self._tasks.paid_call():
            result = await self._send(call)
        latest, _ = self._answered.get(id(call.prompt), (0, None))
        if isinstance(result, Reply) and not result.is_withheld and number > latest:
            self._answered[id(call.prompt)] = number, call
        return result

    def _next_wait(self, call: ChatCall, failure: Failure, retries: Retries) -> float | None:
        wait = retries.next_wait(failure, has_replied=self._limiter.has_replied)
        cause = f"{failure.code}, HTTP {failure.status}" if failure.status else failure.code
        then = "" if wait is None or failure.code == "rate_limit" else f" Retrying in {wait:.1f} s."
        _log.info("Call %.8s failed on attempt %d (%s).%s", call.key, retries.attempts, cause, then)
        return wait

    def _deliver(self, call: ChatCall, reply: Reply) -> None:
        if self._on_reply(call, reply):
            self._tasks.stop()


def _rejection(call: ChatCall, failure: Failure, retries: Retries) -> Reply:
    """Returns the reply for a call that gets a 4xx while others are answered. Any other failure ends the run."""
    if not 400 <= failure.status < 500:
        raise failure.error(f"It answers other cases. {retries.why_given_up(failure)}", call_key=call.key)
    _log.info("Call %.8s is refused while others are answered, so its case is unreadable.", call.key)
    return Reply(failure.detail, "rejected")


def defer_sdk_types() -> None:
    """Puts off two packages of the SDK until a name in them is used: some 470 modules of types for other APIs.

    Importing the SDK is the largest part of the time before a run's first call.
    This changes `sys.modules`, so it is for the command's own process, and never for the library.
    """
    if "openai.types" in sys.modules:
        return
    sdk = find_spec("openai")
    if sdk is None:
        return
    types = _deferred("openai.types", sdk.submodule_search_locations or ())
    if types is None:
        return
    if responses := _deferred("openai.types.responses", types.__path__):
        vars(types)["responses"] = responses


def _deferred(name: str, path: Sequence[str]) -> ModuleType | None:
    """Registers a package whose `__init__` runs only when a name in it is first used.

    Unlike with `importlib.util.LazyLoader`, importing a submodule does not run it.
    """
    spec = PathFinder.find_spec(name, list(path))
    if spec is None or spec.loader is None:
        return None
    loader = spec.loader
    package = sys.modules[name] = module_from_spec(spec)

    def load_and_get(attribute: str) -> object:
        del vars(package)["__getattr__"]
        loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = load_and_get
    return package
