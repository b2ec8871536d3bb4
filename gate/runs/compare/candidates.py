"""The candidates of a comparison: the config's judges, or one judge under other models and prompts."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

from gate.cases.setup import CalibrationSetup, load_setup, load_setups
from gate.config.chat_judge import ChatMethod
from gate.config.project import Project
from gate.config.prompt_file import split_reference
from gate.config.schema import Prices
from gate.config.selection import chosen_judges
from gate.errors import InputError
from gate.text import listed, quoted, suggest


@dataclass(frozen=True)
class Candidate:
    """One judge to rank. `settings` holds the config keys in which it differs from its entry in the config file."""

    name: str
    project: Project
    setup: CalibrationSetup
    settings: Mapping[str, str] = field(default_factory=dict)

    @property
    def ranking_setup(self) -> CalibrationSetup:
        """With a holdout, the development cases alone. `min_cases` is a limit on the held-out ones."""
        setup = self.setup
        if not setup.holdout:
            return setup
        policy = setup.requirements.policy.model_copy(update={"min_cases": 1})
        return replace(setup.on_development(), requirements=replace(setup.requirements, policy=policy))


def load_candidates(
    project: Project, judges: Sequence[str], models: Sequence[str], prompts: Sequence[str], prices: Mapping[str, Prices]
) -> list[Candidate]:
    """`prompts` are paths from the working folder. `prices`, by model, take the place of the config's."""
    names = chosen_judges(project, judges)
    if models or prompts:
        candidates = _variants(project, names, models, prompts)
    else:
        candidates = [Candidate(setup.judge.name, project, setup) for setup in load_setups(project, names)]
    if len(candidates) < 2:
        raise InputError(
            f"{quoted(candidates[0].name)} is the only candidate. Name two or more with --judge, --model or --prompt. "
            "A judge's own model or prompt is a candidate only if you name it too.",
            code="one_candidate",
        )
    return _with_prices(candidates, prices)


def _variants(project: Project, names: Sequence[str], models: Sequence[str], prompts: Sequence[str]) -> list[Candidate]:
    if len(names) > 1:
        raise InputError(f"--model and --prompt vary one judge. Name it with --judge: {listed(names)}.")
    name, entry = names[0], project.entry(names[0])
    key = next((key for key in ("prompt", "rubric", "messages") if getattr(entry, key)), None)
    if key is None:
        raise InputError(
            f"Kappa Gate does not send the requests of {quoted(name)}, so --model and --prompt would have no effect. "
            "Add a judge to the config for each candidate.",
            code="cannot_vary",
        )
    if not all(value.strip() for value in (*models, *prompts)):
        raise InputError("--model or --prompt is empty. Give it a value.")
    by_model = {model: {"model": model} for model in models} or {"": {}}
    by_prompt = {prompt: {key: _from_config(project, prompt)} for prompt in prompts} or {"": {}}
    return [
        _variant(project, name, " + ".join(filter(None, (model, prompt))), by_model[model] | by_prompt[prompt])
        for model, prompt in product(by_model, by_prompt)
    ]


def _from_config(project: Project, prompt: str) -> str:
    """The prompt as the config file would name it."""
    path = split_reference(prompt)[0]
    if not Path(path).is_file():
        raise InputError(f"--prompt {quoted(prompt)}: there is no such file. Give its path from the working folder.")
    return Path(os.path.relpath(path, Path(project.source.path).parent)).as_posix() + prompt.removeprefix(path)


def _variant(project: Project, judge: str, name: str, settings: Mapping[str, str]) -> Candidate:
    entry = project.entry(judge)
    changed = {key: value for key, value in settings.items() if getattr(entry, key) not in (value, (value,))}
    # The config's prices are those of its own model.
    model = {"model": (changed["model"],), "prices": None} if "model" in changed else {}
    judges = {judge: entry.model_copy(update={**changed, **model})}
    varied = replace(project, config=project.config.model_copy(update={"judges": judges}))
    return Candidate(name, varied, load_setup(varied, judge), changed)


def _with_prices(candidates: Sequence[Candidate], prices: Mapping[str, Prices]) -> list[Candidate]:
    called = {
        each.name: each.setup.judge.model for each in candidates if isinstance(each.setup.judge.method, ChatMethod)
    }
    for model in prices:
        if model not in called.values():
            advice = suggest(model, dict.fromkeys(called.values())) if called else "Remove it."
            raise InputError(f"--price: no candidate sends a prompt or rubric to {quoted(model)}. {advice}")
    return [
        replace(each, setup=replace(each.setup, prices=prices.get(called.get(each.name, ""), each.setup.prices)))
        for each in candidates
    ]
