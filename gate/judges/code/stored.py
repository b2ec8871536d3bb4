"""Which of a code judge's stored results may be used, as its control cases have found.

A code judge's key is a digest of its files, its packages and the case. A result is stored as it arrives, and again once
the control cases have passed. A line with no text marks all older results as dropped, since none can be removed.
"""

import hashlib
import json
from collections.abc import Mapping
from itertools import accumulate
from typing import Any

from gate.config.code_judge import CodeMethod
from gate.config.judge import Judge
from gate.llm.request import Reply
from gate.llm.store import Store, with_origin


class StoredResults:
    """One judge's results, from each of its `origins` in turn. It stores under the first."""

    def __init__(self, judge: Judge, store: Store) -> None:
        assert isinstance(judge.method, CodeMethod)
        self._store = store
        self._code = judge.method.code
        self._origins = judge.method.origins
        # With its name, since two judges that share code must not drop each other's results.
        identity = json.dumps([judge.name, judge.method.digest, judge.models])
        self._marker = hashlib.sha256(identity.encode()).hexdigest()[:40]
        # An origin's marker also overrules the results that it would inherit from those after it.
        markers = (store.stored_at(self._marker_key("dropped", each)) for each in self._origins)
        self._dropped_at = list(accumulate(markers, max))
        self._doubted_at = max(self._dropped_at[0], store.stored_at(self._marker_key("doubted", self._origins[0])))

    def checked(self, key: str) -> Reply | None:
        for origin, dropped_at in zip(self._origins, self._dropped_at, strict=True):
            if self._store.stored_at(with_origin(key, origin)) > dropped_at:
                return self._store.get(with_origin(key, origin))
        return None

    def latest(self, key: str) -> Reply | None:
        """Returns the result, whether or not it is checked."""
        unchecked = self._key("unchecked", key)
        stored_at = self._store.stored_at(unchecked)
        if stored_at > self._doubted_at and stored_at > self._store.stored_at(key):
            return self._store.get(unchecked)
        return self.checked(key)

    def failure(self, key: str) -> Reply | None:
        """Returns the call's unreadable result, or else its exception."""
        result = self.latest(key)
        if result and result.is_withheld:
            return result
        return self.checked(self._key("raised", key))

    def put(self, key: str, reply: Reply) -> None:
        # An exception must never be found where a result is looked for.
        self._store.put(self._key("raised" if reply.ending == "raised" else "unchecked", key), reply)

    def confirm(self, replies: Mapping[str, Reply]) -> None:
        """Stores these results as checked."""
        self._store.put_all({key: reply for key, reply in replies.items() if reply.ending != "raised"})

    def note_conditions(self, *, is_steady: bool) -> None:
        """Notes the files around the code as it gave its latest results, and whether no control case then differed."""
        conditions = {"files": self._code.surroundings(), "is_steady": is_steady}
        self._store.put(self._marker_key("conditions", self._origins[0]), Reply(json.dumps(conditions)))

    def ran_with_any_of(self, files: Mapping[str, str | None]) -> bool:
        """Tells whether one of these files had this version when the latest results were given."""
        conditions = self._conditions()
        return bool(conditions) and any(conditions["files"].get(path) == version for path, version in files.items())

    def is_after_a_change(self) -> bool:
        """Tells whether these results replace dropped ones, of a judge that is too steady for noise to explain that."""
        return bool(self._dropped_at[0] and self._conditions().get("is_steady"))

    def drop(self) -> None:
        self._store.put(self._marker_key("dropped", self._origins[0]), Reply(""))

    def drop_unchecked(self) -> None:
        self._store.put(self._marker_key("doubted", self._origins[0]), Reply(""))

    def _conditions(self) -> dict[str, Any]:
        note = self._store.get(self._marker_key("conditions", self._origins[0]))
        return dict(json.loads(note.text)) if note else {}

    def _marker_key(self, kind: str, origin: str) -> str:
        return with_origin(f"{self._marker}-{kind}", origin)

    def _key(self, kind: str, key: str) -> str:
        return with_origin(f"{with_origin(key, '')}-{kind}", self._origins[0])
