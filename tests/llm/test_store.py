import errno
import os
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.llm import store as store_module
from gate.llm.request import Reply
from gate.llm.store import Store, read_record, to_record

YES, NO = Reply("yes", "stop", "gpt-test", 12, 1), Reply("no")


def run_that_stores(folder, *, idle=True, **replies):
    """Returns the run's file."""
    before = set(folder.glob("*.jsonl"))
    store = Store(folder)
    for key, reply in replies.items():
        store.put(key, reply)
    (file,) = set(folder.glob("*.jsonl")) - before
    if idle:
        os.utime(file, (time.time() - 3600,) * 2)
    return file


def keys_in(folder, keys="abcdef"):
    store = Store(folder)
    return "".join(key for key in keys if store.get(key))


def test_a_reply_is_on_disk_as_soon_as_it_is_put(tmp_path):
    folder = tmp_path / "new" / "cache"
    store = Store(folder)
    store.put("a", YES)
    assert store.get("a") == Store(folder).get("a") == YES
    assert store.get("b") is None
    (file,) = folder.iterdir()
    assert re.fullmatch(r"replies-v1-\d{8}T\d{12}Z-[0-9a-f]{8}\.jsonl", file.name)


@given(st.text(), st.text())
def test_any_text_survives_as_one_line(text, model):
    reply = Reply(text, "length", model, 3, 4)
    (line,) = to_record("a", 1, reply).line.splitlines()
    assert read_record(line).reply() == reply


@settings(max_examples=300)
@given(st.data())
def test_a_damaged_line_never_gives_another_reply(data):
    record = to_record("a", 1, YES)
    start = data.draw(st.integers(0, len(record.line)))
    line = record.line[:start] + data.draw(st.binary(max_size=3)) + record.line[start + data.draw(st.integers(0, 99)) :]
    assert read_record(line) in (None, record)


def test_without_a_folder_replies_stay_in_memory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store = Store(None)
    store.put("a", YES)
    store.prune()
    assert (store.get("a"), store.problems, list(tmp_path.iterdir())) == (YES, [], [])


def test_a_run_that_makes_no_call_writes_nothing(tmp_path):
    file = run_that_stores(tmp_path, a=YES, b=NO)
    before = file.stat().st_mtime_ns
    for folder in (tmp_path, tmp_path / "absent"):
        store = Store(folder)
        store.get("a")
        store.prune()
        assert store.problems == []
    assert list(tmp_path.iterdir()) == [file]
    assert file.stat().st_mtime_ns == before


def test_shards_merge_by_being_put_in_one_folder(tmp_path):
    run_that_stores(tmp_path / "shard-1", a=YES)
    run_that_stores(tmp_path / "deep" / "shard-2", b=NO)
    assert keys_in(tmp_path) == "ab"


def test_the_later_reply_wins_wherever_it_lies(tmp_path):
    run_that_stores(tmp_path / "z", a=YES)
    run_that_stores(tmp_path / "a", a=NO).rename(tmp_path / "replies-v1-0.jsonl")
    assert Store(tmp_path).get("a") == NO


def test_fresh_ignores_earlier_replies_and_replaces_them(tmp_path):
    run_that_stores(tmp_path, a=YES, b=YES)
    store = Store(tmp_path, fresh=True)
    assert store.get("a") is None
    store.put("a", NO)
    assert store.get("a") == Store(tmp_path).get("a") == NO
    assert Store(tmp_path).get("b") == YES


def test_an_untrusted_file_or_a_link_is_neither_read_nor_removed(tmp_path, monkeypatch):
    monkeypatch.setattr(store_module, "MOST_FILES", 0)
    folder = tmp_path / "cache"
    planted = run_that_stores(folder, a=YES)
    (folder / "replies-v1-link.jsonl").symlink_to(run_that_stores(tmp_path / "outside", b=YES))
    (folder / "replies-v2-next.jsonl").write_text("a later format")
    store = Store(folder, trusts=lambda file: file != planted)
    assert store.get("a") is store.get("b") is None
    store.prune()
    assert (len(list(folder.iterdir())), store.problems) == (3, [])


@pytest.mark.parametrize(
    ("damage", "left"),
    [
        (lambda data: data[:-9], "ab"),
        (lambda data: data.replace(b'"text":"no"', b'"text":"ok"'), "ac"),
        (lambda data: data.replace(b'"key":"a"', b'"key":"d"'), "bc"),
        (lambda data: b"\0\xff<<<<<<< HEAD\n" + data, "abc"),
    ],
)
def test_damage_costs_only_the_damaged_lines_and_is_told(tmp_path, damage, left):
    file = run_that_stores(tmp_path, a=YES, b=NO, c=YES)
    file.write_bytes(damage(file.read_bytes()))
    assert keys_in(tmp_path) == left
    store = Store(tmp_path)
    store.get("a")
    assert [problem.startswith(f"{file}:") for problem in store.problems] == [True]


def test_a_file_saved_on_windows_is_no_damage(tmp_path):
    file = run_that_stores(tmp_path, a=YES, b=NO)
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    store = Store(tmp_path)
    assert (store.get("a"), store.get("b"), store.problems) == (YES, NO, [])


def assert_works_from_memory(store, error_number):
    store.put("b", NO)
    store.put("c", NO)
    store.prune()
    assert store.get("b") == NO
    (problem,) = store.problems
    assert os.strerror(error_number) in problem


def test_a_folder_that_cannot_be_made_is_told_once(tmp_path):
    (tmp_path / "file").touch()
    assert_works_from_memory(Store(tmp_path / "file" / "cache"), errno.ENOTDIR)


def test_a_read_only_folder_is_still_read(tmp_path, monkeypatch):
    run_that_stores(tmp_path, a=YES)
    tmp_path.chmod(0o555)
    monkeypatch.chdir(tmp_path)
    user = os.geteuid()
    os.seteuid(user or 65534)  # Root may write to any folder.
    try:
        store = Store(Path())
        assert store.get("a") == YES
        assert_works_from_memory(store, errno.EACCES)
    finally:
        os.seteuid(user)


def test_a_folder_deleted_during_a_run_loses_no_later_reply(tmp_path):
    store = Store(tmp_path / "cache")
    store.put("a", YES)
    shutil.rmtree(tmp_path / "cache")
    store.put("b", YES)
    assert (keys_in(tmp_path), store.problems) == ("b", [])


def test_two_runs_and_many_threads_lose_nothing(tmp_path):
    stores = Store(tmp_path), Store(tmp_path)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: stores[n % 2].put(str(n), Reply(str(n) * 4000)), range(200)))
    merged = Store(tmp_path)
    assert all(merged.get(str(n)) == Reply(str(n) * 4000) for n in range(200))
    assert merged.problems == []


@pytest.mark.parametrize(("bound", "value"), [("MOST_FILES", 2), ("MOST_UNUSED_BYTES", 2500)])
def test_prune_drops_the_oldest_replies_but_none_that_this_run_used(tmp_path, monkeypatch, bound, value):
    monkeypatch.setattr(store_module, bound, value)
    long = Reply("x" * 1000)
    for replies in ({"a": long, "b": long}, {"c": long}, {"d": long}, {"e": long}):
        run_that_stores(tmp_path, **replies)
    store = Store(tmp_path)
    store.get("a")
    store.prune()
    assert (keys_in(tmp_path), store.problems) == ("ade", [])


def test_the_store_stays_bounded_over_many_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(store_module, "MOST_FILES", 3)
    run_that_stores(tmp_path, a=YES)
    for number in range(20):
        store = Store(tmp_path)
        assert store.get("a") == YES
        store.put(str(number), NO)
        store.prune()
        for file in tmp_path.iterdir():
            os.utime(file, (0, 0))
    assert len(list(tmp_path.iterdir())) == 3


def test_prune_spares_the_file_of_a_run_that_is_still_writing(tmp_path, monkeypatch):
    monkeypatch.setattr(store_module, "MOST_FILES", 0)
    run_that_stores(tmp_path, a=YES)
    run_that_stores(tmp_path, idle=False, b=YES)
    Store(tmp_path).prune()
    assert keys_in(tmp_path) == "b"


def test_a_reply_that_prune_moves_does_not_beat_a_later_one(tmp_path, monkeypatch):
    monkeypatch.setattr(store_module, "MOST_FILES", 1)
    run_that_stores(tmp_path, a=YES)
    store = Store(tmp_path)
    store.get("a")
    run_that_stores(tmp_path, a=NO)
    store.prune()
    assert Store(tmp_path).get("a") == NO


def test_two_runs_that_prune_together_each_keep_what_they_used(tmp_path, monkeypatch):
    monkeypatch.setattr(store_module, "MOST_FILES", 0)
    run_that_stores(tmp_path, a=YES, b=YES, c=YES)
    first, second = Store(tmp_path), Store(tmp_path)
    first.get("a")
    second.get("b")
    first.prune()
    second.prune()
    assert keys_in(tmp_path) == "ab"


def test_the_sample_of_format_1_always_opens():
    store = Store(Path(__file__).parents[1] / "formats" / "store-v1")
    assert store.get("1" * 40) == Reply('{"score": "yes"}\nZoë said “日本語” 🙂', "stop", "gpt-test", 120, 9)
    assert store.get("2" * 40) == Reply("The answer is", "length", "gpt-test", 80, 3)
    assert store.get("3" * 40) == Reply("", "context_length")
    assert store.get("4" * 40) == Reply("asked again", "stop", "gpt-test", 10, 2)
    assert store.problems == []
