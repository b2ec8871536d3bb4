"""A config that an earlier release took, and this one refuses."""

import pytest

from tests.action.shop import CAREFUL, SLOPPY, UNRELATED, config, judge
from tests.support.github import events

STRICT = {"max_kappa_drop": 0.05}


@pytest.mark.parametrize(
    "refused",
    [
        config({"facts": judge(params={"n": 3})}, STRICT),
        config(policy=STRICT) | {"prompt.md": '[{"role": "user", "content": "{{ answer }}"}]'},
    ],
    ids=["params", "prompt"],
)
def test_it_blocks_neither_its_fix_nor_other_work(shop, hub, refused):
    hub.commit(refused)
    fixed = config(policy=STRICT)
    for files, verdict in ((UNRELATED, "pass"), (fixed | CAREFUL, "pass"), (fixed | SLOPPY, "fail")):
        assert shop.run(events.pull_request(hub.open_pull(files))).verdict == verdict
