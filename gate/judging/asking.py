"""Gets the replies that the store lacks."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from gate.errors import MeasureError
from gate.judging.access import read_access
from gate.judging.dispatch import Dispatch
from gate.judging.pace import Pace
from gate.judging.reply import Reply
from gate.judging.request import Call
from gate.judging.store import Store
from gate.judging.turnstile import Turnstile
from gate.spec.text import counted, quoted


@dataclass(frozen=True)
class Asking:
    """How replies are got. Every `ask` with one of these shares its pace for a model, in any thread."""

    store: Store
    environ: Mapping[str, str] = field(repr=False)
    offline: bool = False
    concurrency: int | None = None
    progress: bool = False
    _turnstiles: dict[tuple[str, str], Turnstile] = field(default_factory=dict, init=False, repr=False, compare=False)


async def ask(calls: Sequence[Call], asking: Asking, on_reply: Callable[[Call, Reply], bool]) -> None:
    """Makes one judge's calls. Each reply is stored, then passed to `on_reply`.

    Once that returns True no call starts, but replies already on their way are still stored and passed on.
    """
    if not calls:
        return
    judge = calls[0].judge
    if asking.offline:
        raise MeasureError(
            f"The judge {quoted(judge.name)} needs {counted(len(calls), 'call')} with no stored reply, and this run "
            "is offline. Run once without --offline, or name the folder of stored replies with --cache."
        )
    access = read_access(judge.endpoint, asking.environ)
    unused = Turnstile(Pace(asking.concurrency, access.timeout))
    turnstile = asking._turnstiles.setdefault((access.url, judge.model), unused)

    from gate.judging.endpoint import Endpoint

    endpoint = Endpoint(access)
    try:
        with _progress(len(calls), asking.progress) as advance:

            def keep(call: Call, reply: Reply) -> bool:
                asking.store.put(call.key, reply)
                advance()
                return on_reply(call, reply)

            await Dispatch(endpoint.send, turnstile, keep).run(calls)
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
