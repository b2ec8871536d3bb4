"""A validated judge, the config entry that it is built from, and the simplest kind: one with recorded verdicts.

A judge knows what it measures and how it is asked, and nothing of its labels. The kinds that are called are built in
`chat_judge.py` and `code_judge.py`. Last come the rules for whether two names mean one model, which catch self-judging.
"""

import hashlib
import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from gate.config.arguments import placed_columns
from gate.config.criterion import Criterion, adjusted, reply_criterion
from gate.config.prompts import read_prompt
from gate.config.schema import JudgeConfig, ReplyConfig
from gate.config.yaml import YamlSource
from gate.errors import InputError
from gate.files.tree import Tree, beside
from gate.text import normalise_column, normalise_text, quoted, suggest

_ANSWER_NAMES = ("answer", "response", "output", "completion")
CODE_SETTINGS = ("watch", "construct", "arguments")
_CALL_SETTINGS = ("endpoint", "params", "system", "response_format", "placeholders", "probes", "prices", *CODE_SETTINGS)

# What a config may write in place of a model's name.
NOT_MODELS = frozenset({"human", "unknown", "none"})


class Method(Protocol):
    """How a judge is asked. `gate.judges` has a source of verdicts for each method."""

    @property
    def prompt_texts(self) -> Sequence[str]:
        """The fixed text that the judge is given, in which a labelled case must not appear."""

    @property
    def verdict_columns(self) -> Sequence[str]:
        """The columns of the cases that hold this judge's verdicts, if they are recorded there."""

    def facts(self, judge: "Judge") -> list[object]:
        """Returns all that decides the judge's verdicts, as data for its fingerprint."""


@dataclass(frozen=True, eq=False)
class Judge:
    """A judge's criteria, the columns that it sees and its method. Column names are normalised, as in a row.

    `models` and `shown` are empty, and `answer` is None, where the config need not name them and does not.
    `answer_is_guessed` is set where it is only the last of the shown columns.
    """

    name: str
    method: Method
    models: tuple[str, ...]
    criteria: Mapping[str, Criterion]
    shown: tuple[str, ...]
    answer: str | None
    compare: tuple[str, str] | None
    answer_is_guessed: bool = False

    @property
    def model(self) -> str:
        return ", ".join(self.models)

    @property
    def pairwise(self) -> bool:
        return any(criterion.scale.pairwise for criterion in self.criteria.values())

    @property
    def judged_columns(self) -> tuple[str, ...]:
        """The answer under test, or the two that are compared."""
        if self.compare:
            return self.compare
        return (self.answer,) if self.answer else ()

    @property
    def verdict_columns(self) -> Sequence[str]:
        return self.method.verdict_columns

    @cached_property
    def fingerprint(self) -> str:
        """A digest of all that decides the verdicts. Stored reports hold it, so only new settings may join it."""
        return hashlib.sha256(json.dumps(self.method.facts(self), sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class JudgeEntry:
    """A judge's settings, their place in the config file, and the tree that holds the files which they name."""

    tree: Tree
    source: YamlSource
    name: str
    config: JudgeConfig

    @property
    def compare(self) -> tuple[str, str] | None:
        pair = self.config.compare
        return (normalise_column(pair[0]), normalise_column(pair[1])) if pair else None

    @property
    def shown(self) -> tuple[str, ...]:
        """The columns that `show`, `compare` and `$column` name."""
        names: list[str] = []
        if self.config.show:
            names += self.config.show
        if self.config.compare:
            names += self.config.compare
        names += placed_columns(self.config.arguments)
        return tuple(dict.fromkeys(map(normalise_column, names)))

    def place(self, *keys: str) -> str:
        return self.source.place("judges", self.name, *keys)

    def error(self, key: str, message: str) -> InputError:
        return InputError(f"{self.place(key)}: {message}")

    def path(self, key: str) -> str:
        """Returns the path in the tree of the file that a key names."""
        return beside(self.source.path, getattr(self.config, key))

    def prompt(self, key: str) -> str:
        """Reads the prompt that a key names. It is empty only if the key is not set."""
        if not getattr(self.config, key):
            return ""
        return read_prompt(self.tree, self.path(key), self.place(key))

    def refuse(self, keys: Iterable[str], reason: str) -> None:
        """Refuses settings that this kind of judge would ignore."""
        for key in keys:
            if self.config.is_set(key):
                raise self.error(key, f"{reason}, so {quoted(key)} would have no effect. Remove it.")

    def criterion(self, name: str, shown: tuple[str, ...], *, pairwise: bool) -> Criterion:
        """Builds a criterion from its entry under `reply`, or from the defaults if it has none."""
        reply = self.config.reply.get(name, ReplyConfig())
        source = self.source.under("judges", self.name, "reply", name)
        return reply_criterion(name, reply, source, shown, self.compare, pairwise=pairwise)

    def judge(self, method: Method, criteria: Iterable[Criterion], shown: tuple[str, ...]) -> Judge:
        """Finishes a judge of any kind: picks the column under test, and applies `adjust`."""
        if self.compare:
            self.refuse(["answer"], "`compare` names the answers under test")
        answer = self._answer(shown)
        by_name = {criterion.name: criterion for criterion in criteria}
        for name, adjustment in self.config.adjust.items():
            if name not in by_name:
                raise self.error("adjust", f"the judge has no criterion {quoted(name)}. {suggest(name, by_name)}")
            by_name[name] = adjusted(by_name[name], adjustment, self.place("adjust", name))
        is_guessed = not (self.config.answer or self.compare or answer in _ANSWER_NAMES)
        judge = Judge(self.name, method, self.config.model, by_name, shown, answer, self.compare, is_guessed)
        self._refuse_idle_limits(judge)
        return judge

    def _refuse_idle_limits(self, judge: Judge) -> None:
        """Refuses a limit of the judge's own that would check nothing. One at the top level may be for other judges."""
        has_quotes = any(criterion.reading.evidence for criterion in judge.criteria.values())
        needs = {
            "max_order_bias": ("`compare`", judge.pairwise),
            "min_quotes_found": ("`evidence` under `reply`", has_quotes),
            "min_slice_kappa": ("`slices`", self.config.slices),
        }
        for key, value in self.config.policy.model_dump(include=set(needs), exclude_unset=True).items():
            setting, is_set = needs[key]
            if value and not is_set:
                place = self.place("policy", key)
                raise InputError(f"{place}: `{key}` checks nothing without {setting}. Add that, or remove the limit.")

    def _answer(self, shown: tuple[str, ...]) -> str | None:
        """Returns the column that `answer` names, or else one with a usual name, or else the last shown."""
        if self.config.answer:
            answer = normalise_column(self.config.answer)
            if answer and answer not in shown:
                raise self.error("answer", f"the judge does not see {quoted(answer)}. {suggest(answer, shown)}")
            return answer
        for column in _ANSWER_NAMES:
            if column in shown:
                return column
        return shown[-1] if shown else None


@dataclass(frozen=True, eq=False)
class RecordedMethod:
    """Verdicts that are already in the cases: each criterion's column, or for a pair one column for each order."""

    columns: Mapping[str, tuple[str, ...]]
    prompt_texts: Sequence[str] = ()

    @property
    def verdict_columns(self) -> Sequence[str]:
        return [column for group in self.columns.values() for column in group]

    def facts(self, judge: Judge) -> list[object]:
        criteria = {name: [columns, judge.criteria[name].facts()] for name, columns in self.columns.items()}
        return ["verdicts", judge.models, judge.compare, criteria]


def build_recorded_judge(entry: JudgeEntry) -> Judge:
    """Builds a judge from `verdicts`."""
    config = entry.config
    entry.refuse(_CALL_SETTINGS, "a judge with `verdicts` is never called")
    method = RecordedMethod({name: tuple(map(normalise_column, group)) for name, group in config.verdicts.items()})
    pairwise = _is_pairwise(entry, method)
    for name in config.reply:
        if name not in method.columns:
            raise entry.error("reply", f"`verdicts` has no criterion {quoted(name)}. {suggest(name, method.columns)}")
    criteria = []
    for name in method.columns:
        if name not in config.reply and not pairwise:
            example = f"reply: {{{name}: {{levels: [no, yes]}}}}"
            raise entry.error("verdicts", f"give the scale of {quoted(name)}, as in `{example}`.")
        if name in config.reply and config.reply[name].evidence and not entry.shown:
            raise entry.error("reply", "add `show`, the columns in which to look for the quotes of `evidence`.")
        criteria.append(entry.criterion(name, entry.shown, pairwise=pairwise))
    return entry.judge(method, criteria, entry.shown)


def _is_pairwise(entry: JudgeEntry, method: RecordedMethod) -> bool:
    """Whether each criterion has two columns of verdicts. Refuses a mixture."""
    counts = {len(columns) for columns in method.columns.values()}
    if counts not in ({1}, {2}) or any(len(set(columns)) < len(columns) for columns in method.columns.values()):
        raise entry.error(
            "verdicts", "give every criterion one column, or give every one two different columns, for a pair's orders."
        )
    if entry.compare and counts == {1}:
        raise entry.error("verdicts", "with `compare`, name two columns for each criterion: one for each order.")
    return counts == {2}


# Model names.

_DASHES = re.compile(r"[\u2010-\u2015\u2212]")
_DECORATION = re.compile(r"\x1b\[[0-9;]*m|</?\w+>|&nbsp;?|[\0*`\"']")
_PROVIDER = re.compile(
    r"^(?:(?:us|us-gov|eu|apac|jp|au|ca|global)\."
    r"|(?:mistral|qwen|cohere|ai21|deepseek(?=\.deepseek))\."
    r"|(?:openai|azure|anthropic|google|meta|amazon|xai|vertex|bedrock|databricks|ollama|openrouter|groq)[-_.: ]+"
    r"|(?:chat|responses|messages|completion|converse):"
    # Any `provider:` before what looks like a model's name, and not like the tag in Ollama's `mistral:v0.3`.
    r"|(?:[a-z_-]+:)+(?!v\d|instruct|chat-v)(?=[a-z]+[-_\d]))*"
)
_SNAPSHOT = re.compile(
    r"[-@: (]+(?:20\d\d-?\d\d-?\d\d|\d\d-20\d\d|[012]\d[0-3]\d|(?:preview|exp)-\d\d-\d\d|latest|preview|v\d+:\d+)"
    r"(?![a-z0-9])\)?"
)
# How a model is served or stored does not make it another model.
_SERVING = re.compile(
    r":(?:free|nitro|floor|online|thinking|beta)$|[-:._](?:gguf|awq|gptq|bf16|fp\d+|int[48]|i?q\d(?:_\w+)?)(?![a-z0-9])"
)
_FAMILIES = {
    "gpt": r"(chat)?gpt|o\d|codex|(text|code)-davinci|davinci",
    "claude": r"claude|opus|sonnet|haiku",
    "gemini": r"gemini|gemma",
    "llama": r"(code-?)?llama",
    "mistral": r"(open-)?(mi[sx]tral|ministral|codestral|magistral|devstral|pixtral)",
    "palm": r"palm|(text|chat)-bison",
    "qwen": r"qwen|qwq",
}


def canonical(name: str) -> str:
    """Returns the name without letter case, provider prefix or snapshot date."""
    plain = _DASHES.sub("-", normalise_text(_DECORATION.sub("", name[:500])))
    bare = plain.rstrip("/").rpartition("/")[2]
    if tuned := re.search(r"(?:^|:)ft:([^:]*)", bare):
        bare = tuned[1]  # A fine-tuned model is still its base model.
    bare = _SNAPSHOT.sub("", _PROVIDER.sub("", _SERVING.sub("", bare.partition(".ft-")[0])))
    bare = re.sub(r"^(gemini.*)-00\d$", r"\1", bare)
    bare = re.sub(r"(?<=[a-z])(?=\d)|[\s._:-]+", "-", bare).replace("gpt-35", "gpt-3-5")
    bare = re.sub(r"(?<=\d)-0(?=-|$)", "", bare)
    # Anthropic's tier is written before the version or after it, with or without the brand.
    bare = re.sub(r"^claude-([\d-]+)-(opus|sonnet|haiku)", r"claude-\2-\1", bare)
    return re.sub(r"^(?=opus|sonnet|haiku)", "claude-", bare)


def family(name: str) -> str:
    """Returns a model's family, such as `gpt`. That of an unknown model is the first word of its name."""
    bare = canonical(name)
    joined = re.sub(r"^o-(?=\d)", "o", bare)
    for key, pattern in _FAMILIES.items():
        if re.match(pattern, joined):
            return key
    return bare.split("-")[0]


def own_answers(judge_names: Iterable[str], generators: Collection[str]) -> list[str]:
    """Returns the generators that are the judge's own model."""
    own = set(map(canonical, judge_names)) - NOT_MODELS
    return sorted(name for name in generators if canonical(name) in own)
