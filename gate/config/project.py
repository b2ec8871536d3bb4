"""A config file in a tree, and the judges and limits that it leads to."""

from dataclasses import dataclass
from pathlib import Path

from gate.config.code_files import code_files
from gate.config.document import YamlSource, read_document
from gate.config.judge import Judge
from gate.config.judge_builder import build_judge
from gate.config.judge_entry import JudgeEntry
from gate.config.policy import Policy
from gate.config.prompt_file import split_reference
from gate.config.requirements import Requirements
from gate.config.scale import normalise_level
from gate.config.schema import Config, JudgeConfig
from gate.errors import InputError
from gate.files import limits
from gate.files.tree import FolderTree, Tree, beside, repository_root, require
from gate.text import normalise_column, quoted, suggest

DEFAULT_CONFIG = "kappa-gate.yml"


@dataclass(frozen=True)
class Project:
    """A config file, and the tree that holds the files which it names."""

    tree: Tree
    source: YamlSource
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
        """The files that decide a judge's verdicts. Each is a path, or a path and a constant."""
        entry = self.entry(name)
        named = filter(None, (entry.system, entry.rubric, entry.prompt, entry.messages))
        return [*map(self.path, named), *code_files(JudgeEntry(self.tree, self.source, name, entry))]

    def data_files(self, name: str) -> list[str]:
        """The files that hold a judge's cases and labels."""
        return [self.path(self.entry(name).cases)]

    def files(self, name: str) -> list[str]:
        return [*(split_reference(each)[0] for each in self.prompts(name)), *self.data_files(name)]

    def policy(self, name: str) -> Policy:
        return self.config.policy.overridden_by(self.entry(name).policy)

    def judge(self, name: str) -> Judge:
        return build_judge(JudgeEntry(self.tree, self.source, name, self.entry(name)))

    def requirements(self, judge: Judge) -> Requirements:
        probes = {}
        for probe, setting in self.entry(judge.name).probes.items():
            for criterion in setting.criteria or judge.criteria:
                self._require_criterion(judge, criterion, "probes", probe)
                probes[probe, criterion] = setting.limit
        weightings = {name: frozenset([criterion.kappa]) for name, criterion in judge.criteria.items()}
        return Requirements(self.policy(judge.name), probes, weightings)

    def label_columns(self, judge: Judge) -> dict[str, tuple[str, ...]]:
        """Each criterion's label columns, by their loose names."""
        named = self.entry(judge.name).labels
        for criterion in named:
            self._require_criterion(judge, criterion, "labels", criterion)
        columns = {
            name: tuple(dict.fromkeys(map(normalise_column, named.get(name, [name])))) for name in judge.criteria
        }
        for column in (column for group in columns.values() for column in group if column in judge.shown):
            raise self.source.error(
                ("judges", judge.name, "show"),
                f"the judge would see {quoted(column)}, which holds the human labels. "
                "Take it out of `show` or the prompt.",
            )
        for column in (column for group in columns.values() for column in group if column in judge.verdict_columns):
            raise self.source.error(
                ("judges", judge.name, "verdicts"),
                f"{quoted(column)} would be both the judge's verdicts and the human labels. "
                "Name another column here, or under `labels`.",
            )
        return columns

    def check_label_values(self, judge: Judge) -> None:
        scales = [criterion.scale for criterion in judge.criteria.values()]
        meanings: dict[str, str | None] = {}
        for text, level in self.entry(judge.name).label_values.items():
            location = ("judges", judge.name, "label_values", text)
            if level is not None and not any(scale.mark(level) for scale in scales):
                levels = dict.fromkeys(name for scale in scales for name in scale.levels)
                raise self.source.error(location, f"{quoted(level)} is not a level. {suggest(level, levels)}")
            if meanings.setdefault(normalise_level(text), level) != level:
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
