"""The merge base, found without a diff."""

import random
from contextlib import closing

import pytest

from gate.github.client import Client
from gate.github.tree import find_ancestry, first_commit
from tests.action.shop import SLOPPY
from tests.support.github import WORKFLOW_TOKEN, events


@pytest.mark.parametrize(("files", "verdict"), [({}, "pass"), (SLOPPY, "fail")])
def test_a_diff_too_large_for_github_to_compare_gets_its_verdict(shop, hub, files, verdict):
    pull = hub.open_pull(files | {f"vendor/{number}.js": "" for number in range(hub.diff_limit + 1)})
    assert shop.run(events.pull_request(pull)).verdict == verdict


@pytest.mark.parametrize("seed", range(6))
def test_long_histories_with_merges_give_the_true_merge_base(hub, seed):
    draw, root, pull = random.Random(seed), hub.branches["main"], hub.open_pull({})
    for _ in range(4):
        side = hub.open_pull({})
        for _ in range(draw.choice([0, 1, 110])):
            hub.commit({})
        for _ in range(draw.choice([0, 1, 110])):
            pull.push({})
        draw.choice([pull.update_branch, side.merge, side.close])()
    with closing(Client(hub.api_url, "acme/shop", WORKFLOW_TOKEN, print)) as client:
        found, tip = find_ancestry(client, "main", pull.head_sha), hub.branches["main"]
        assert found == (hub.git.merge_base(tip, pull.head_sha), tip)
        assert first_commit(client, "main") == root
