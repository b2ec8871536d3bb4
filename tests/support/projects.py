"""Small projects on disk, a judge that says what each case tells it to, and the command run in process."""

import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import yaml
from click.testing import CliRunner

from gate.cli import main
from tests.support.judge_server import JudgeServer, prompt_of

PROMPT = "Is this right?\n<answer>\n{{ answer }}\n</answer>"
PAIR_PROMPT = "Which is better?\n<one>\n{{ one }}\n</one>\n<two>\n{{ two }}\n</two>"
POINTWISE = {"prompt": "prompt.md", "reply": {"right": {"pattern": r"Verdict: (\w+)", "levels": ["no", "yes"]}}}
PAIRWISE = {
    "prompt": "pairs.md",
    "compare": ["one", "two"],
    "reply": {"better": {"pattern": r"Verdict: (\w+)", "levels": ["a", "b", "tie"]}},
}
RUBRIC = {"rubric": "rubric.yml", "show": ["answer"]}


def criterion(question="Is it right?", levels=("no", "yes")):
    return {"question": question, "levels": {name: {"means": f"It is {name}.", "example": "Such."} for name in levels}}


def cases(**counts):
    """`yes_no=3` is three cases labelled yes that tell the judge to say no."""
    kinds = [kind.split("_") for kind, count in counts.items() for _ in range(count)]
    return [
        {"id": f"c{number}", "answer": f"Answer {number} says {says} here.", "right": label}
        for number, (label, says) in enumerate(kinds)
    ]


def field(body, name="answer"):
    return re.findall(f"<{name}>\n(.*?)\n</{name}>", prompt_of(body), re.DOTALL)[-1]


def told(body):
    return match[1] if (match := re.search(r"says (\w+)", field(body))) else "no"


def replying(body, score):
    """The score, in the form that this request asks for."""
    if "response_format" not in body:
        return f"Verdict: {score}"
    evidence = [{"claim": "It says so", "quote": field(body)[:30], "stance": "supports"}]
    return json.dumps({"evidence": evidence, "reasoning": "As it says.", "score": score, "note": ""})


def obedient(body):
    return replying(body, told(body))


@dataclass
class Run:
    status: int
    out: str
    err: str
    calls: int
    report: dict | None

    @property
    def judge(self):
        return next(iter(self.report["judges"].values()))

    @property
    def figures(self):
        return next(iter(self.judge["criteria"].values()))

    def check(self, name):
        return next(check for check in self.judge["checks"] if check["name"] == name)


class Folder:
    def __init__(self, path: Path):
        self.path = path
        self.write("prompt.md", PROMPT)
        self.write("pairs.md", PAIR_PROMPT)
        self.write("rubric.yml", {"criteria": {"right": criterion()}})

    def write(self, name, content):
        """A list becomes JSON Lines, and a dict YAML."""
        if isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        (self.path / name).write_text(content if isinstance(content, str) else yaml.dump(content, sort_keys=False))
        return self

    def set_up(self, rows=None, kind=POINTWISE, top=None, name="main", **settings):
        judge = {"model": "judge-1", "cases": "cases.jsonl", "generator": "human", **kind, **settings}
        self.write("kappa-gate.yml", {"version": 1, "judges": {name: judge}, **(top or {})})
        return self if rows is None else self.write("cases.jsonl", rows)

    def commit(self):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        for arguments in (["init", "-q"], ["add", "-A"], [*identity, "commit", "-qm", "Base"]):
            subprocess.run(["git", *arguments], cwd=self.path, check=True)
        return self

    def run(self, command, *arguments, answer=obedient):
        report = self.path / "report.json"
        options = ["--config", self.path / "kappa-gate.yml"]
        if command != "lint" and "--import" not in arguments:
            options += ["--cache", self.path / "cache"]
        if writes_report := command in ("check", "release") and "--shard" not in arguments:
            report.unlink(missing_ok=True)
            options += ["--json", report]
        with JudgeServer(answer) as server:
            words = list(map(str, [command, *options, *arguments]))
            result = CliRunner().invoke(main, words, env=server.environ, catch_exceptions=False)
        document = json.loads(report.read_text("utf-8")) if writes_report and report.exists() else None
        return Run(result.exit_code, result.stdout, result.stderr, len(server.requests), document)

    def check(self, *arguments, answer=obedient):
        return self.run("check", *arguments, answer=answer)
