"""The wording of every notice about a change."""

from gate.changes.notices import failure, warning

JUDGE, FILES = {"judge": "facts"}, {"files": ["prompt.md"]}
THRESHOLD = JUDGE | {"criterion": "right"}
LOOSER = {"limits": {"min_kappa": [0.6, 0.5], "max_kappa_drop": [0.1, None]}, "probes": ["repeat"], "slices": ["topic"]}
NOTICES = [
    warning("base_config_broken"),
    warning("config_removed", path="kappa-gate.yml"),
    warning("config_moved", old="kappa-gate.yml", new="evals/kappa-gate.yml"),
    warning("limits_loosened", **JUDGE, **LOOSER, weightings={"right": "quadratic"}, is_new=False, only_rules=True),
    warning("limits_loosened", **JUDGE, **LOOSER, weightings={}, is_new=True, only_rules=False),
    warning("criteria_removed", **JUDGE, criteria=["kind"]),
    warning("generators_removed", **JUDGE, generators=["writer-1"]),
    warning("judge_renamed", **JUDGE, names=["truth"]),
    warning("judge_now_recorded", **JUDGE),
    warning("behind_lower_limit", **JUDGE, limits={"min_kappa": 0.5}),
    warning("labels_edited", **JUDGE, changed=1, removed=3, missed=3),
    warning("labels_edited", **JUDGE, changed=2, removed=0, missed=None),
    failure("stale_labels", **JUDGE, cases=80),
    warning("labels_added", judges=["facts"]),
    warning("base_on_own_labels", **THRESHOLD, cases=120, kappa=0.4),
    warning("measurements_unknown", error="GitHub answered 502."),
    warning("threshold_moved", **THRESHOLD, old="v1.jsonl", new="v2.jsonl"),
    warning("threshold_dropped", **THRESHOLD, error="there is no file v1.jsonl."),
    warning("threshold_loosened", **THRESHOLD),
    *(warning(code, judges=["facts"]) for code in ("ratchet_passed", "ratchet_off")),
    *(
        warning(code, **JUDGE)
        for code in ("holdout_changed", "quotes_unchecked", "judge_removed", "behind_judge_change", "holdout_added")
    ),
    *(
        warning(code, **JUDGE, **FILES)
        for code in ("unread_prompt_edited", "removed_judge_edited", "behind_judge_files")
    ),
]


def test_each_notice_has_its_words(snapshot):
    assert [f"{notice.code}: {notice.message}" for notice in NOTICES] == snapshot
