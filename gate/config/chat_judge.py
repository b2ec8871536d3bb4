"""A judge that is one chat request for each case, built from a rubric or from the team's own prompt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gate.config.criterion import (
    Criterion,
    Reading,
    check_weighting,
    level_scale,
    pair_levels,
    quote_sources,
    reply_criterion,
)
from gate.config.judge import Judge, JudgeEntry
from gate.config.prompts import (
    ChatModel,
    ChatPrompt,
    Template,
    double_placeholders,
    parse_messages,
    parse_template,
    single_placeholders,
)
from gate.config.rubric import Rubric, RubricCriterion, case_template, response_format, rubric_instructions
from gate.config.scale import PAIR_LEVELS, Scale
from gate.config.yaml import YamlSource, read_document
from gate.files import limits
from gate.files.tree import require
from gate.text import listed, normalise_column, quoted


@dataclass(frozen=True, eq=False)
class ChatMethod:
    """A model, and each criterion's prompt. A rubric also has `reversed_prompts`, with its levels in reverse."""

    model: ChatModel
    prompts: Mapping[str, ChatPrompt]
    reversed_prompts: Mapping[str, ChatPrompt] = field(default_factory=dict)
    verdict_columns: Sequence[str] = ()

    @property
    def prompt_texts(self) -> Sequence[str]:
        prompts = dict.fromkeys(self.prompts.values())
        return [text for prompt in prompts for template in prompt.templates for text in template.texts]

    @property
    def ignored_params(self) -> list[str]:
        """The parameters that ask for more than the text of one reply, which is all that is read."""
        params = self.model.params
        return [key for key, usual in (("n", 1), ("logprobs", False)) if params.get(key) not in (None, usual)]

    def facts(self, judge: Judge) -> list[object]:
        criteria = {name: [prompt.facts(), judge.criteria[name].facts()] for name, prompt in self.prompts.items()}
        model = self.model
        return [model.name, model.endpoint, model.params, judge.compare, criteria, *model.schema_order]


def build_rubric_judge(entry: JudgeEntry) -> Judge:
    config, shown, model = entry.config, entry.shown, _chat_model(entry)
    if config.reply:
        raise entry.error("reply", "`reply` goes with `prompt`. A rubric judge's reply has a fixed form.")
    if "response_format" in config.params:
        raise entry.error("params", "for a rubric judge, set `response_format` beside `rubric`, not in `params`.")
    if not config.show:
        raise entry.error("rubric", "add `show`, the list of columns that the judge may see.")
    path = entry.path("rubric")
    rubric, source = read_document(
        require(entry.tree, path, limits.YAML_FILE_BYTES, entry.place("rubric")), path, Rubric
    )
    system = entry.prompt("system") or ""
    if unfilled := sorted((double_placeholders(system) | single_placeholders(system)).intersection(shown)):
        raise entry.error(
            "system",
            f"a rubric judge's system prompt is sent as it is, so {listed(unfilled)} would not be filled in. "
            "Remove the placeholder: the case follows in its own message.",
        )
    criteria = [_rubric_criterion(entry, name, each, source) for name, each in rubric.criteria.items()]
    prompts, reversed_prompts = (
        {each.name: _rubric_prompt(entry, system, each, rubric.criteria[each.name], reverse) for each in criteria}
        for reverse in (False, True)
    )
    return entry.judge(ChatMethod(model, prompts, reversed_prompts), criteria, shown)


def build_prompt_judge(entry: JudgeEntry) -> Judge:
    """Builds a judge from `prompt` or from `messages`."""
    config, model = entry.config, _chat_model(entry)
    kind = "messages" if config.messages else "prompt"
    if not config.reply:
        raise entry.error(kind, "add `reply`, which says how to read each criterion's verdict.")
    if "response_format" in config.model_fields_set:
        raise entry.error("response_format", "with your own prompt, put `response_format` under `params`.")
    if "reversed_levels" in config.probes:
        raise entry.error("probes", "`reversed_levels` needs a `rubric`, and this judge has a `prompt`. Remove it.")
    prompt = _own_prompt(entry, kind)
    shown = prompt.columns
    if config.show and (hidden := [column for column in shown if column not in map(normalise_column, config.show)]):
        raise entry.error("show", f"the prompt uses {listed(hidden)}, which `show` does not allow.")
    for column in entry.compare or ():
        if column not in shown:
            raise entry.error("compare", f"the prompt has no placeholder for {quoted(column)}. Add one.")
    criteria = [
        reply_criterion(entry, name, reply, shown, pairwise=bool(entry.compare)) for name, reply in config.reply.items()
    ]
    return entry.judge(ChatMethod(model, dict.fromkeys(config.reply, prompt)), criteria, shown)


def _chat_model(entry: JudgeEntry) -> ChatModel:
    config = entry.config
    entry.refuse(["watch"], "this judge runs no code")
    for key in ("model", "generator"):
        if key not in config.model_fields_set:
            raise entry.error(key, f"the key {quoted(key)} is missing here. Add it.")
    if len(config.model) > 1:
        raise entry.error("model", "a judge with a prompt or rubric has one `model`. Add a judge for each model.")
    return ChatModel(entry.name, config.model[0], config.endpoint.lower(), config.params)


def _rubric_criterion(entry: JudgeEntry, name: str, rubric: RubricCriterion, source: YamlSource) -> Criterion:
    scores = tuple(rubric.levels)
    scale = level_scale(scores, source.place("criteria", name, "levels"), ordered=rubric.ordered)
    if entry.compare:
        # Levels other than a, b and tie describe each answer, and guide the comparison.
        scale, scores = Scale(PAIR_LEVELS, pairwise=True), pair_levels(scores) or ("a", "b", "tie")
    sources = quote_sources(rubric.quote_from, entry.shown, entry.compare, source.place("criteria", name, "quote_from"))
    criterion = Criterion(
        name, scale, Reading(None, "score", scores, {}, "evidence", "note", sources), rubric.kappa, rubric
    )
    check_weighting(criterion, source.place("criteria", name, "kappa"))
    return criterion


def _rubric_prompt(
    entry: JudgeEntry, system: str, criterion: Criterion, rubric: RubricCriterion, reverse: bool
) -> ChatPrompt:
    scores, sources = criterion.reading.allowed, criterion.reading.quote_from
    fixed = rubric_instructions(criterion.name, rubric, scores, sources, entry.compare, reverse=reverse)
    instructions = Template((f"{system.rstrip()}\n\n{fixed}" if system else fixed,))
    return ChatPrompt(
        (("system", instructions), ("user", case_template(entry.shown))),
        response_format(entry.config.response_format, scores[::-1] if reverse else scores),
    )


def _own_prompt(entry: JudgeEntry, kind: str) -> ChatPrompt:
    style, path, text = entry.config.placeholders, entry.path(kind), entry.prompt(kind) or ""
    if style == "double" and "{{" not in text and single_placeholders(text):
        raise entry.error(kind, f"{path} has placeholders like `{{name}}`. Set `placeholders: single`.")
    if kind == "messages":
        entry.refuse(["system"], "`messages` holds the whole conversation")
        messages = [
            (role, _message_template(content, style, f"{path}, message {number}"))
            for number, (role, content) in enumerate(parse_messages(text, path), 1)
        ]
    else:
        system = _system_template(entry)
        messages = [*([("system", system)] if system else []), ("user", parse_template(text, style, path))]
    prompt = ChatPrompt(tuple(messages))
    if not prompt.columns:
        other = "double" if style == "single" else "single"
        found = double_placeholders(text) if other == "double" else single_placeholders(text)
        advice = f"Set `placeholders: {other}`." if found else "Add one, such as `{{ answer }}`."
        raise entry.error(kind, f"{path} has no placeholder, so the judge would see no case. {advice}")
    return prompt


def _message_template(text: str, style: str, place: str) -> Template:
    is_formatted = style == "double" or single_placeholders(text) or "{{" in text
    return parse_template(text, style, place) if is_formatted else Template((text,))


def _system_template(entry: JudgeEntry) -> Template | None:
    text = entry.prompt("system")
    if text is None:
        return None
    if entry.config.placeholders == "single" and all("." in name for name in single_placeholders(text)):
        return Template((text,))  # Production does not format it, so its braces stay as they are.
    return parse_template(text, entry.config.placeholders, entry.path("system"))
