"""A config file in a tree, and the judges, cases and limits that it leads to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gate.errors import InputError
from gate.spec import limits
from gate.spec.cases import (
    Case,
    generator_columns,
    generator_names,
    read_cases,
    require_columns,
    shown_columns,
)
from gate.spec.config import Config, Generator, JudgeConfig, Prices, Probe, Weighting
from gate.spec.document import Source, read_document
from gate.spec.judge import Judge
from gate.spec.judge_builder import build_judge
from gate.spec.labels import Labels, read_labels
from gate.spec.policy import Policy, stricter
from gate.spec.prompt_file import split_reference
from gate.spec.scale import spelling
from gate.spec.tables import Table, read_table
from gate.spec.text import loose, quoted, suggest
from gate.spec.tree import FolderTree, Tree, beside, repository_root, require

DEFAULT_CONFIG = "kappa-gate.yml"


@dataclass(frozen=True)
class Rules:
    """All that decides whether a judge's figures are good enough."""

    policy: Policy
    probes: Mapping[tuple[Probe, str], float]
    weightings: Mapping[str, frozenset[Weighting]]

    def at_least(self, other: "Rules") -> "Rules":
        """These rules, made as strict as `other` wherever it is stricter."""
        probes, added = dict(self.probes), [name for name in self.weightings if name not in other.weightings]
        for (probe, criterion), limit in other.probes.items():
            # A criterion that is gone may only have been renamed.
            for name in [criterion] if criterion in self.weightings else added:
                probes[probe, name] = min(limit, probes.get((probe, name), limit))
        weightings = {name: own | other.weightings.get(name, own) for name, own in self.weightings.items()}
        return Rules(stricter(self.policy, other.policy), probes, weightings)


@dataclass(frozen=True)
class Exam:
    """A judge with its labelled cases and its rules: all that one calibration needs."""

    judge: Judge
    labels: Mapping[str, Labels]
    generators: frozenset[str]
    rules: Rules
    slices: tuple[str, ...]
    provenance: str
    prices: Prices | None

    def under(self, rules: Rules | None) -> "Exam":
        return replace(self, rules=self.rules.at_least(rules)) if rules else self


@dataclass(frozen=True)
class Outputs:
    """Unlabelled cases, and who wrote their answers."""

    cases: Sequence[Case]
    generators: frozenset[str]


@dataclass(frozen=True)
class Project:
    tree: Tree
    source: Source
    config: Config

    def entry(self, name: str) -> JudgeConfig:
        if name not in self.config.judges:
            raise InputError(
                f"{self.source.path}: there is no judge {quoted(name)}. {suggest(name, self.config.judges)}"
            )
        return self.config.judges[name]

    def path(self, relative: str) -> str:
        return beside(self.source.path, relative)

    def prompts(self, name: str) -> list[str]:
        """Each is a path, or a path and a constant."""
        entry = self.entry(name)
        return [self.path(reference) for reference in (entry.system, entry.rubric, entry.prompt) if reference]

    def files(self, name: str) -> list[str]:
        return [*(split_reference(each)[0] for each in self.prompts(name)), self.path(self.entry(name).cases)]

    def policy(self, name: str) -> Policy:
        return self.config.policy.overridden_by(self.entry(name).policy)

    def judge(self, name: str) -> Judge:
        return build_judge(self.tree, self.source, name, self.entry(name))

    def rules(self, judge: Judge) -> Rules:
        probes = {}
        for probe, setting in self.entry(judge.name).probes.items():
            for criterion in setting.criteria or judge.criteria:
                self._require_criterion(judge, criterion, "probes", probe)
                probes[probe, criterion] = setting.limit
        weightings = {name: frozenset([criterion.kappa]) for name, criterion in judge.criteria.items()}
        return Rules(self.policy(judge.name), probes, weightings)

    def label_columns(self, judge: Judge) -> dict[str, tuple[str, ...]]:
        """Each criterion's label columns, by their loose names."""
        named = self.entry(judge.name).labels
        for criterion in named:
            self._require_criterion(judge, criterion, "labels", criterion)
        columns = {name: tuple(dict.fromkeys(map(loose, named.get(name, [name])))) for name in judge.criteria}
        for column in (column for group in columns.values() for column in group if column in judge.shown):
            raise self.source.error(
                ("judges", judge.name, "show"),
                f"the judge would see {quoted(column)}, which holds the human labels. "
                "Take it out of `show` or the prompt.",
            )
        return columns

    def exam(self, name: str) -> Exam:
        entry, judge = self.entry(name), self.judge(name)
        rules, columns = self.rules(judge), self.label_columns(judge)
        self._check_label_values(judge)
        slices = tuple(map(loose, entry.slices or ()))
        needed = shown_columns(judge) | generator_columns(entry.generator)
        needed |= dict.fromkeys(slices, "which `slices` names")
        for criterion, group in columns.items():
            needed |= dict.fromkeys(
                group, f"which should hold labels for {quoted(criterion)} (see `labels`); `kappa-gate label` adds it"
            )
        table = _table(self.tree, self.path(entry.cases), needed, self.source.place("judges", name, "cases"))
        cases = read_cases(table, judge)
        labels = read_labels(table, cases, judge, columns, entry.label_values)
        generators = generator_names(entry.generator, cases)
        return Exam(judge, labels, generators, rules, slices, entry.provenance, entry.prices)

    def _check_label_values(self, judge: Judge) -> None:
        scales = [criterion.scale for criterion in judge.criteria.values()]
        meanings: dict[str, str | None] = {}
        for text, level in self.entry(judge.name).label_values.items():
            location = ("judges", judge.name, "label_values", text)
            if level is not None and not any(scale.mark(level) for scale in scales):
                levels = dict.fromkeys(name for scale in scales for name in scale.levels)
                raise self.source.error(location, f"{quoted(level)} is not a level. {suggest(level, levels)}")
            if meanings.setdefault(spelling(text), level) != level:
                raise self.source.error(location, f"{quoted(text)} stands above in another spelling. Remove one.")

    def _require_criterion(self, judge: Judge, criterion: str, *keys: str) -> None:
        if criterion not in judge.criteria:
            raise self.source.error(
                ("judges", judge.name, *keys),
                f"there is no criterion {quoted(criterion)}. {suggest(criterion, judge.criteria)}",
            )


def open_project(tree: Tree, path: str) -> Project | None:
    """None where the tree has no such config file."""
    if tree.version(path) is None:
        return None
    config, source = read_document(require(tree, path, limits.YAML_FILE_BYTES), path, Config)
    return Project(tree, source, config)


def open_local_project(path: Path) -> Project:
    """Inside a git repository, files outside it are refused, as the Action would refuse them."""
    project = open_project(FolderTree(boundary=repository_root(path)), path.as_posix())
    if project is None:
        raise InputError(f"There is no config file {path}. Name one with --config, or run `kappa-gate init`.")
    return project


def read_outputs(tree: Tree, path: str, judge: Judge, generator: Generator | str, named_at: str = "") -> Outputs:
    if isinstance(generator, str):
        generator = Generator.model_construct(names=(generator,))
    table = _table(tree, path, shown_columns(judge) | generator_columns(generator), named_at)
    cases = read_cases(table, judge)
    if not cases:
        raise InputError(f"{path}: there are no outputs in this file. Add a row for each.")
    return Outputs(cases, generator_names(generator, cases))


def _table(tree: Tree, path: str, needed: Mapping[str, str], named_at: str) -> Table:
    table = read_table(require(tree, path, limits.DATA_FILE_BYTES, named_at), path, needed)
    require_columns(table, needed)
    return table
