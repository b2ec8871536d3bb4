"""Builds a judge from its config entry and the files that the entry names."""

import math
import re
from dataclasses import dataclass, replace

from gate.errors import InputError
from gate.spec import limits, rubric_prompt
from gate.spec.config import JudgeConfig, ReplyConfig
from gate.spec.document import Source, read_document
from gate.spec.judge import Criterion, Judge, Question, Reading
from gate.spec.prompt_file import read_prompt
from gate.spec.rubric import Rubric, RubricCriterion
from gate.spec.scale import PAIR_LEVELS, Scale, spelling
from gate.spec.template import Template, double_placeholders, parse_template, single_placeholders
from gate.spec.text import listed, loose, quoted, suggest
from gate.spec.tree import Tree, beside, require

_ANSWER_NAMES = ("answer", "response", "output", "completion")
_MOST_REPEATS = 100_000


@dataclass(frozen=True)
class _Entry:
    tree: Tree
    source: Source
    name: str
    config: JudgeConfig

    @property
    def compare(self) -> tuple[str, str] | None:
        return (loose(self.config.compare[0]), loose(self.config.compare[1])) if self.config.compare else None

    def place(self, *keys: str) -> str:
        return self.source.place("judges", self.name, *keys)

    def error(self, key: str, message: str) -> InputError:
        return InputError(f"{self.place(key)}: {message}")

    def prompt(self, key: str) -> str | None:
        reference = getattr(self.config, key)
        return reference and read_prompt(self.tree, beside(self.source.path, reference), self.place(key))


def build_judge(tree: Tree, source: Source, name: str, config: JudgeConfig) -> Judge:
    entry = _Entry(tree, source, name, config)
    if bool(config.rubric) == bool(config.prompt):
        raise entry.error("prompt", f"judge {quoted(name)} needs either `rubric` or `prompt`, and not both.")
    if entry.compare and entry.compare[0] == entry.compare[1]:
        raise entry.error("compare", "`compare` needs two different columns.")
    questions = _rubric_questions(entry) if config.rubric else (_prompt_question(entry),)
    shown = _columns(questions[0].system, questions[0].user)
    for column in entry.compare or ():
        if column not in shown:
            raise entry.error("compare", f"the prompt has no placeholder for {quoted(column)}. Add one.")
    answer = loose(config.answer or next((column for column in _ANSWER_NAMES if column in shown), shown[-1]))
    if answer not in shown:
        raise entry.error("answer", f"the judge does not see {quoted(answer)}. {suggest(answer, shown)}")
    return Judge(name, config.model, config.endpoint.lower(), config.params, questions, shown, answer, entry.compare)


def _columns(*templates: Template | None) -> tuple[str, ...]:
    return tuple(dict.fromkeys(column for template in templates if template for column in template.columns))


def _rubric_questions(entry: _Entry) -> tuple[Question, ...]:
    config = entry.config
    if config.reply:
        raise entry.error("reply", "`reply` goes with `prompt`. A rubric judge's reply has a fixed form.")
    if "response_format" in config.params:
        raise entry.error("params", "for a rubric judge, set `response_format` beside `rubric`, not in `params`.")
    if not config.show:
        raise entry.error("rubric", "add `show`, the list of columns that the judge may see.")
    path = beside(entry.source.path, config.rubric or "")
    data = require(entry.tree, path, limits.YAML_FILE_BYTES, entry.place("rubric"))
    rubric, source = read_document(data, path, Rubric)
    shown = tuple(dict.fromkeys([*map(loose, config.show), *(entry.compare or ())]))
    system = entry.prompt("system") or ""
    if unfilled := sorted((double_placeholders(system) | single_placeholders(system)).intersection(shown)):
        raise entry.error(
            "system",
            f"a rubric judge's system prompt is sent as it is, so {listed(unfilled)} would not be filled in. "
            "Remove the placeholder: the case follows in its own message.",
        )
    return tuple(
        _rubric_question(entry, system, shown, name, criterion, source) for name, criterion in rubric.criteria.items()
    )


def _rubric_question(
    entry: _Entry,
    system: str,
    shown: tuple[str, ...],
    name: str,
    rubric: RubricCriterion,
    source: Source,
) -> Question:
    scores = tuple(rubric.levels)
    scale = _scale(scores, source.place("criteria", name, "levels"))
    if entry.compare:
        # Levels other than a, b and tie describe each answer, and guide the comparison.
        scale, scores = Scale(PAIR_LEVELS, pairwise=True), _pair_levels(scores) or ("a", "b", "tie")
    sources = _quote_sources(rubric.quote_from, shown, entry.compare, source.place("criteria", name, "quote_from"))
    reading = Reading(None, "score", scores, {}, "evidence", "note", sources)
    criterion = Criterion(name, scale, reading, rubric.kappa, rubric)
    _check_weighting(criterion, source.place("criteria", name, "kappa"))

    def question(*, reverse: bool) -> Question:
        fixed = rubric_prompt.instructions(name, rubric, scores, sources, entry.compare, reverse=reverse)
        return Question(
            Template((f"{system.rstrip()}\n\n{fixed}" if system else fixed,)),
            rubric_prompt.case_template(shown),
            rubric_prompt.response_format(entry.config.response_format, scores[::-1] if reverse else scores),
            (criterion,),
        )

    return replace(question(reverse=False), reversed_levels=question(reverse=True))


def _prompt_question(entry: _Entry) -> Question:
    config = entry.config
    if not config.reply:
        raise entry.error("prompt", "add `reply`, which says how to read each criterion's verdict.")
    if "response_format" in config.model_fields_set:
        raise entry.error("response_format", "with your own prompt, put `response_format` under `params`.")
    if "reversed_levels" in config.probes:
        raise entry.error("probes", "`reversed_levels` needs a `rubric`, and this judge has a `prompt`. Remove it.")
    path = beside(entry.source.path, config.prompt or "")
    text = entry.prompt("prompt") or ""
    if config.placeholders == "double" and "{{" not in text and single_placeholders(text):
        raise entry.error("prompt", f"{path} has placeholders like `{{name}}`. Set `placeholders: single`.")
    user, system = parse_template(text, config.placeholders, path), _system_template(entry)
    shown = _columns(system, user)
    if not shown:
        other = "double" if config.placeholders == "single" else "single"
        found = double_placeholders(text) if other == "double" else single_placeholders(text)
        advice = f"Set `placeholders: {other}`." if found else "Add one, such as `{{ answer }}`."
        raise entry.error("prompt", f"{path} has no placeholder, so the judge would see no case. {advice}")
    if config.show and (hidden := [column for column in shown if column not in map(loose, config.show)]):
        raise entry.error("show", f"the prompt uses {listed(hidden)}, which `show` does not allow.")
    criteria = tuple(_prompt_criterion(entry, name, reply, shown) for name, reply in config.reply.items())
    return Question(system, user, None, criteria)


def _system_template(entry: _Entry) -> Template | None:
    text = entry.prompt("system")
    if text is None:
        return None
    if entry.config.placeholders == "single" and not single_placeholders(text):
        return Template((text,))  # Production does not format it, so its braces stay as they are.
    return parse_template(text, entry.config.placeholders, beside(entry.source.path, entry.config.system or ""))


def _prompt_criterion(entry: _Entry, name: str, reply: ReplyConfig, shown: tuple[str, ...]) -> Criterion:
    place = entry.place("reply", name)
    if bool(reply.pattern) == bool(reply.field):
        raise InputError(f"{place}: {quoted(name)} needs either `pattern` or `field`, and not both.")
    if reply.pattern:
        _check_pattern(reply.pattern, entry.place("reply", name, "pattern"))
        if reply.evidence or reply.note:
            raise InputError(f"{place}: `evidence` and `note` are paths in a JSON reply, so they need `field`.")
    scale, allowed = _reply_scale(reply, bool(entry.compare), place)
    values = _reply_values(reply, scale, allowed, entry.place("reply", name, "values"))
    sources = _quote_sources(reply.quote_from, shown, entry.compare, place)
    reading = Reading(reply.pattern, reply.field, allowed, values, reply.evidence, reply.note, sources)
    criterion = Criterion(name, scale, reading, reply.kappa)
    _check_weighting(criterion, place)
    return criterion


def _reply_values(reply: ReplyConfig, scale: Scale, allowed: tuple[str, ...], place: str) -> dict[str, str]:
    values: dict[str, str] = {}
    for text, level in reply.values.items():
        mark = scale.mark(level)
        if mark is None or scale.levels[mark.level] not in allowed:
            raise InputError(f"{place}: {quoted(level)} in `values` is no level. {suggest(level, allowed)}")
        if values.setdefault(spelling(text), level) != level:
            raise InputError(f"{place}: {quoted(text)} stands in `values` in two spellings. Remove one.")
    return values


def _reply_scale(reply: ReplyConfig, pairwise: bool, place: str) -> tuple[Scale, tuple[str, ...]]:
    """The scale, and the levels of it that a reply may give."""
    if pairwise:
        allowed = _pair_levels(reply.levels or PAIR_LEVELS)
        if not allowed or reply.range or reply.pass_at is not None:
            raise InputError(
                f"{place}: with `compare`, the levels are [a, b] or [a, b, tie]. "
                "Map the judge's own words to them with `values`."
            )
        return Scale(PAIR_LEVELS, pairwise=True), allowed
    if reply.levels and not reply.range and reply.pass_at is None:
        return _scale(reply.levels, place), reply.levels
    if reply.levels or not reply.range or reply.pass_at is None:
        raise InputError(f"{place}: give either `levels`, or `range` with `pass_at`.")
    if not reply.range[0] < reply.pass_at <= reply.range[1]:
        raise InputError(f"{place}: `pass_at` must be above the start of `range`, and not above its end.")
    return Scale(("fail", "pass"), range=reply.range, pass_at=reply.pass_at), ("fail", "pass")


def _pair_levels(levels: tuple[str, ...]) -> tuple[str, ...] | None:
    names = tuple(map(spelling, levels))
    return names if {"a", "b"} <= set(names) <= set(PAIR_LEVELS) else None


def _scale(levels: tuple[str, ...], place: str) -> Scale:
    spellings = set(map(spelling, levels))
    if not 2 <= len(levels) <= limits.LEVELS or len(spellings - {""}) < len(levels):
        raise InputError(f"{place}: give 2 to {limits.LEVELS} levels that differ by more than letter case.")
    if "unreadable" in spellings:
        raise InputError(f"{place}: `unreadable` is kept for replies with no verdict. Rename that level.")
    return Scale(levels)


def _quote_sources(
    named: tuple[str, ...] | None, shown: tuple[str, ...], compare: tuple[str, str] | None, place: str
) -> tuple[str, ...]:
    sources = tuple(map(loose, named or shown))
    for column in sources:
        if column not in shown:
            raise InputError(f"{place}: the judge does not see {quoted(column)}. {suggest(column, shown)}")
    swapped = compare if compare and set(compare) & set(sources) else ()
    return tuple(dict.fromkeys((*sources, *swapped)))


def _check_weighting(criterion: Criterion, place: str) -> None:
    if criterion.kappa == "quadratic" and not criterion.scale.ordered:
        raise InputError(f"{place}: `kappa: quadratic` needs three or more ordered levels. Remove it.")


def _check_pattern(pattern: str, place: str) -> None:
    import regex  # Slow to import, and a rubric judge has no pattern.

    if "\b" in pattern:
        raise InputError(f"{place}: in double quotes, YAML reads `\\b` as a backspace. Use single quotes.")
    # Counted repeats are unrolled when compiled, so nested ones could fill the memory.
    if math.prod(int(count) or 1 for count in re.findall(r"\{\s*(\d+)", pattern)) > _MOST_REPEATS:
        raise InputError(f"{place}: the counted repeats in this pattern are too large. Use `+` or `*`.")
    try:
        groups = regex.compile(pattern).groups
    except (regex.error, RecursionError, OverflowError, ValueError, KeyError) as error:
        raise InputError(f"{place}: this is not a valid regular expression ({error}). Mend it.") from None
    if not groups:
        raise InputError(f"{place}: the pattern needs a group around the verdict, as in `Score: (\\d)`.")
