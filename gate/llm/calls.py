"""Gets the replies that the store lacks."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from gate.errors import MeasureError
from gate.llm.limiter import Limiter
from gate.llm.pace import Pace
from gate.llm.reply import Reply
from gate.llm.request import ChatCall
from gate.llm.resources import Resources
from gate.llm.retries import Dispatch
from gate.llm.settings import read_access
from gate.llm.store import Store
from gate.text import counted, quoted


@dataclass(frozen=True)
class CallOptions:
    """How replies are got. Every `ask` with one of these shares its pace for a model, in any thread."""

    store: Store
    environ: Mapping[str, str] = field(repr=False)
    offline: bool = False
    concurrency: int | None = None
    progress: bool = False
    resources: Resources = field(default_factory=Resources, repr=False, compare=False)
    _limiters: dict[tuple[str, str], Limiter] = field(default_factory=dict, init=False, repr=False, compare=False)


async def ask(calls: Sequence[ChatCall], options: CallOptions, on_reply: Callable[[ChatCall, Reply], bool]) -> None:
    """Makes one judge's calls. Each reply is stored, then passed to `on_reply`.

    Once that returns True no call starts, but replies already on their way are still stored and passed on.
    """
    if not calls:
        return
    model = calls[0].model
    if options.offline:
        raise MeasureError(
            f"The judge {quoted(model.judge)} needs {counted(len(calls), 'call')} with no stored reply, and this run "
            "is offline. Run once without --offline, or name the folder of stored replies with --cache."
        )
    access = read_access(model.endpoint, options.environ)
    unused = Limiter(Pace(options.concurrency, access.timeout))
    limiter = options._limiters.setdefault((access.url, model.name), unused)

    from gate.llm.client import Endpoint

    endpoint = Endpoint(access)
    try:
        with _progress(len(calls), options.progress) as advance:

            def keep(call: ChatCall, reply: Reply) -> bool:
                options.store.put(call.key, reply)
                advance()
                return on_reply(call, reply)

            await Dispatch(endpoint.send, limiter, keep).run(calls)
    finally:
        await endpoint.close()


@contextmanager
def _progress(total: int, shown: bool) -> Iterator[Callable[[], object]]:
    if not shown:
        yield lambda: None
        return
    from tqdm import tqdm

    with tqdm(total=total, desc="Asking the judge", unit="call", leave=False) as bar:
        yield bar.update
