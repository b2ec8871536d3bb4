"""One generated labels file, configs that put the same question to it in each tool, and a judge that answers it."""

import json
import random
import re
from pathlib import Path

import yaml

from tests.support.judge_server import prompt_of

WORDS = "the refund was sent on monday after our team checked your order and its delivery address".split()  # noqa: SIM905
QUESTION = "Is the answer correct?"
LEVELS = {
    "fail": {"means": "Some part of the answer is wrong.", "example": "Asked for 2 + 2, it says 5."},
    "pass": {"means": "All of the answer is right.", "example": "Asked for 2 + 2, it says 4."},
}


def write_cases(folder: Path, count: int) -> None:
    """About 1 KB a case."""
    chance = random.Random(0)
    with (folder / "cases.jsonl").open("w") as file:
        for number in range(count):
            question, answer = (" ".join(chance.choices(WORDS, k=words)) for words in (40, 130))
            case = {"id": f"c{number}", "input": question, "output": f"Ticket {number} says {answer}"}
            print(json.dumps(case | {"human_label": "pass" if number % 2 else "fail"}), file=file)


def write_configs(folder: Path, url: str, concurrency: int | None) -> None:
    rubric = {"criteria": {"correct": {"question": QUESTION, "quote_from": ["output"], "levels": LEVELS}}}
    judge = {"model": "bench", "rubric": "rubric.yml", "cases": "cases.jsonl", "show": ["input", "output"]}
    judge |= {"generator": "human", "labels": {"correct": ["human_label"]}, "policy": {"max_calls": 1_000_000}}
    rival = {"endpoint": url, "model": "bench", "prompt": QUESTION + "\nQuestion: {input}\nAnswer: {output}"}
    rival |= {"extraction": {"field": "score"}} | ({"concurrency": concurrency} if concurrency else {})
    documents = {
        "rubric.yml": rubric,
        "kappa-gate.yml": {"version": 1, "judges": {"bench": judge}},
        "judgegate.yml": {"judge": rival, "labels": {"values": list(LEVELS)}},
    }
    for name, document in documents.items():
        (folder / name).write_text(yaml.safe_dump(document, sort_keys=False))


def answer(body: dict) -> str:
    """Agrees with the label in 12 cases of 13, and quotes the case."""
    quote = re.search(r"Ticket (\d+) says.{60}", prompt_of(body))
    number = int(quote[1])
    score = "pass" if (number % 2 == 1) != (number % 13 == 0) else "fail"
    evidence = [{"claim": "The answer gives the refund's date.", "quote": quote[0], "stance": "supports"}]
    return json.dumps({"evidence": evidence, "reasoning": " ".join(WORDS * 2), "score": score, "note": "Clear."})
