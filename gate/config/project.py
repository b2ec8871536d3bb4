"""A config file in a tree, and what it gives for each judge: its files, layout, label columns and requirements."""

import posixpath
import re
import shlex
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Literal

from gate.config.chat_judge import build_prompt_judge, build_rubric_judge
from gate.config.code_judge import Code, build_code_judge, code_files, code_of
from gate.config.criterion import Criterion
from gate.config.judge import Judge, JudgeEntry, build_recorded_judge
from gate.config.policy import ANY_FALL, Policy, stricter
from gate.config.prompts import split_reference
from gate.config.scale import normalise_level
from gate.config.schema import CasesConfig, Config, JudgeConfig, LabelConfig, Probe
from gate.config.yaml import Weighting, YamlSource, gaps_in, read_document
from gate.errors import InputError
from gate.files import limits
from gate.files.tree import FolderTree, Tree, beside, repository_root, require
from gate.text import listed, normalise_column, quoted, suggest

DEFAULT_CONFIG = "kappa-gate.yml"

_BUILDERS: dict[str, Callable[[JudgeEntry], Judge]] = {
    "rubric": build_rubric_judge,
    "prompt": build_prompt_judge,
    "messages": build_prompt_judge,
    "python": build_code_judge,
    "command": build_code_judge,
    "verdicts": build_recorded_judge,
}


@dataclass(frozen=True)
class Layout:
    """How a cases file is laid out.

    `renames` pairs each name in `columns` with its column or path. `rows` is the path to the array of cases.
    """

    renames: tuple[tuple[str, str], ...] = ()
    rows: str | None = None

    def source(self, name: str) -> str:
        """Returns the file's own column or path for a name, which may itself be a path into a renamed column."""
        renames = dict(self.renames)
        if name in renames:
            return renames[name]
        head, _, rest = name.partition(".")
        # With `{input: input.question}`, `input.context` is still the file's own path.
        if head in renames and not renames[head].startswith(f"{head}."):
            return f"{renames[head]}.{rest}"
        return name


AS_STORED = Layout()


@dataclass(frozen=True)
class LabelSource:
    """One annotator's labels: a column of the cases or, with `path`, of a file whose `id` column names the case."""

    annotator: str
    column: str
    path: str | None = None
    id: str = "id"
    rows: str | None = None


@dataclass(frozen=True)
class Requirements:
    """All that decides whether a judge's metrics are good enough. `slices` are the columns for `min_slice_kappa`.

    `blocks_clear_fall` is for a change: `at_least` sets it where either side leaves `max_kappa_drop` unset.
    """

    policy: Policy
    probes: Mapping[tuple[Probe, str], float]
    weightings: Mapping[str, frozenset[Weighting]]
    slices: tuple[str, ...] = ()
    needs_holdout: bool = False
    blocks_clear_fall: bool = False

    @property
    def allows_any_fall(self) -> bool:
        return self.policy.max_kappa_drop == ANY_FALL and not self.blocks_clear_fall

    def weightings_of(self, criterion: Criterion) -> list[Weighting]:
        """Returns the kinds of kappa that must pass: the criterion's own, then any that a change replaced."""
        if not criterion.scale.ordered:
            return [criterion.kappa]
        return [criterion.kappa, *(self.weightings[criterion.name] - {criterion.kappa})]

    def at_least(self, other: "Requirements") -> "Requirements":
        """Returns these requirements, made as strict as `other` wherever it is stricter."""
        added = [name for name in self.weightings if name not in other.weightings]
        probes = dict(self.probes)
        for (probe, criterion), limit in other.probes.items():
            # A criterion that is gone may only have been renamed.
            names = [criterion] if criterion in self.weightings else added
            for name in names:
                probes[probe, name] = min(limit, probes.get((probe, name), limit))
        weightings = {name: own | other.weightings.get(name, own) for name, own in self.weightings.items()}
        slices = self.slices
        if other.policy.min_slice_kappa is not None:
            slices += other.slices  # Otherwise a change could escape that limit by removing a column from `slices`.
        return replace(
            self,
            policy=stricter(self.policy, other.policy),
            probes=probes,
            weightings=weightings,
            slices=tuple(dict.fromkeys(slices)),
            blocks_clear_fall=any(
                each.blocks_clear_fall or each.policy.max_kappa_drop is None for each in (self, other)
            ),
        )


@dataclass(frozen=True)
class Project:
    """A config file, and the tree that holds the files which it names.

    `others` are the configs that run with it, at any commit. Their holdouts apply to what its judges may show.
    """

    tree: Tree
    source: YamlSource
    config: Config
    others: tuple["Project", ...] = ()

    def among(self, projects: Iterable["Project"]) -> "Project":
        """Returns this config with the rest of these as its `others`."""
        return replace(self, others=tuple(each for each in projects if each.source.path != self.source.path))

    def entry(self, name: str) -> JudgeConfig:
        if name not in self.config.judges:
            raise InputError(
                f"{self.source.path}: there is no judge {quoted(name)}. {suggest(name, self.config.judges)}"
            )
        return self.config.judges[name]

    def path(self, named: str | CasesConfig) -> str:
        """Returns the path in the tree of a file that the config names."""
        return beside(self.source.path, named if isinstance(named, str) else named.file)

    def prompts(self, name: str) -> list[str]:
        """Returns the files that decide a judge's verdicts. Each is a path, or a path and a constant."""
        entry = self.entry(name)
        named = filter(None, (entry.system, entry.rubric, entry.prompt, entry.messages))
        return [*map(self.path, named), *code_files(JudgeEntry(self.tree, self.source, name, entry))]

    def code(self, name: str) -> Code | None:
        """Returns a code judge's files, without reading any but its modules. Other judges have none."""
        return code_of(JudgeEntry(self.tree, self.source, name, self.entry(name)))

    def data_files(self, name: str) -> list[str]:
        """Returns the files that hold a judge's cases and labels. The cases come first."""
        named = dict.fromkeys(map(self.path, self.entry(name).data_files))
        return [*named, *self.labels_folder_files(name, "samples"), *self.labels_folder_files(name, "votes")]

    def labels_folder_files(self, name: str, kind: Literal["samples", "votes"]) -> list[str]:
        return self.records_in(f"{self.entry(name).cases.labels_folder}/{kind}")

    def records_in(self, named: str) -> list[str]:
        """Returns the JSON Lines files in a folder, which is named from the config's own."""
        folder = self.path(named)
        names = sorted(self.tree.names_in(folder))
        return [f"{folder}/{each}" for each in names if each.endswith(".jsonl") and not each.startswith(".")]

    def path_to_type(self, named: str) -> str:
        """Returns the path of a file that the config names, for a message."""
        # A comment must not name this machine's folders.
        return named if Path(self.source.path).is_absolute() else self.path(named)

    def command(self, verb: str, name: str) -> str:
        """Returns the command for one judge, with only the options that it needs."""
        config = self.path_to_type(Path(self.source.path).name)
        words = ["kappa-gate", verb]
        if config != DEFAULT_CONFIG:
            words += ["--config", config]
        if len(self.config.judges) > 1:
            words += ["--judge", name]
        return shlex.join(words)

    def judges_reading(self, cases_file: str) -> list[str]:
        return [name for name, entry in self.config.judges.items() if self.path(entry.cases) == cases_file]

    def group(self, name: str) -> tuple[str, ...]:
        """Returns the columns whose values make a group of a judge's cases."""
        return tuple(map(normalise_column, self.entry(name).group or ()))

    def files(self, name: str) -> list[str]:
        """Returns every file that a judge's calibration depends on, but the config."""
        return [*(split_reference(each)[0] for each in self.prompts(name)), *self.data_files(name)]

    def policy(self, name: str) -> Policy:
        """Returns the file's limits, with the judge's own over them."""
        return self.config.policy.overridden_by(self.entry(name).policy)

    def judge(self, name: str) -> Judge:
        """Builds the kind of judge that the entry's keys ask for."""
        entry = JudgeEntry(self.tree, self.source, name, self.entry(name))
        self.refuse_gaps(name)
        kinds = [kind for kind in _BUILDERS if getattr(entry.config, kind)]
        if len(kinds) != 1:
            key = kinds[-1] if kinds else ""
            raise entry.error(key, f"judge {quoted(name)} needs exactly one of {listed(_BUILDERS)}.")
        if entry.compare and entry.compare[0] == entry.compare[1]:
            raise entry.error("compare", "`compare` needs two different columns.")
        return _BUILDERS[kinds[0]](entry)

    def refuse_gaps(self, name: str) -> None:
        if gaps := list(gaps_in(self.entry(name), ("judges", name))):
            raise self.source.gap_error(*gaps)

    def requirements(self, judge: Judge) -> Requirements:
        entry = self.entry(judge.name)
        probes = {}
        for probe, setting in entry.probes.items():
            criteria = setting.criteria or judge.criteria
            for criterion in criteria:
                self._require_criterion(judge, criterion, "probes", probe)
                probes[probe, criterion] = setting.limit
        weightings = {name: frozenset([criterion.kappa]) for name, criterion in judge.criteria.items()}
        slices = tuple(map(normalise_column, entry.slices)) if entry.slices else ()
        return Requirements(self.policy(judge.name), probes, weightings, slices, bool(entry.holdout))

    def layout(self, name: str) -> Layout:
        entry = self.entry(name)
        renames: dict[str, str] = {}
        for new, source in entry.columns.items():
            if normalise_column(new) in renames:
                location = ("judges", name, "columns", new)
                raise self.source.error(location, f"{quoted(new)} is already listed in another spelling. Remove one.")
            renames[normalise_column(new)] = normalise_column(source)
        return Layout(tuple(renames.items()), entry.cases.rows)

    def label_sources(self, judge: Judge) -> dict[str, tuple[LabelSource, ...]]:
        """Returns each criterion's sources of labels, one for each annotator."""
        named = self.entry(judge.name).labels
        layout = self.layout(judge.name)
        for criterion in named:
            self._require_criterion(judge, criterion, "labels", criterion)
        sources = {}
        for criterion in judge.criteria:
            distinct: dict[object, LabelSource] = {}
            for label in named.get(criterion, [LabelConfig()]):
                source = self._label_source(judge, criterion, label)
                column = source.column if source.path else layout.source(source.column)
                distinct.setdefault((source.path, source.rows, column), source)
            sources[criterion] = tuple(distinct.values())
        self.refuse_exposed_labels(judge, sources, lambda one, other: layout.source(one) == layout.source(other))
        return sources

    def refuse_exposed_labels(
        self, judge: Judge, sources: Mapping[str, Iterable[LabelSource]], overlap: Callable[[str, str], bool]
    ) -> None:
        """Refuses a label column that has another use. `overlap` says whether two names share any value."""
        uses = (
            ("show", judge.shown, "the judge would see {}. Take it out of `show` or the prompt."),
            ("verdicts", judge.verdict_columns, "the verdicts would be {}. Name another column here or in `labels`."),
            ("group", self.group(judge.name), "`group` would be {}. Name another column."),
        )
        labels = [source.column for each in sources.values() for source in each if not source.path]
        for key, columns, message in uses:
            for column, label in product(columns, labels):
                if overlap(column, label):
                    where = "" if column == label else f" ({quoted(label)})"
                    what = f"{quoted(column)}, which holds the human labels{where}"
                    place = self.source.place("judges", judge.name, key)
                    raise InputError(f"{place}: {message.format(what)}", code="label_exposed")

    def check_label_values(self, judge: Judge) -> None:
        """Refuses an entry of `label_values` that names no level, or contradicts another."""
        scales = [criterion.scale for criterion in judge.criteria.values()]
        meanings: dict[str, str | None] = {}
        for text, level in self.entry(judge.name).label_values.items():
            location = ("judges", judge.name, "label_values", text)
            if level is not None and not any(scale.mark(level) for scale in scales):
                levels = dict.fromkeys(name for scale in scales for name in scale.levels)
                raise self.source.error(location, f"{quoted(level)} is not a level. {suggest(level, levels)}")
            if meanings.setdefault(normalise_level(text), level) != level:
                raise self.source.error(location, f"{quoted(text)} is already listed in another spelling. Remove one.")

    def _label_source(self, judge: Judge, criterion: str, label: LabelConfig) -> LabelSource:
        column = normalise_column(label.column or criterion)
        cases = self.entry(judge.name).cases
        if not label.file or (self.path(label.file) == self.path(cases) and label.rows in (None, cases.rows)):
            return LabelSource(column, column)
        annotator = f"{label.file}:{column}"
        return LabelSource(annotator, column, self.path(label.file), normalise_column(label.id), label.rows)

    def _require_criterion(self, judge: Judge, criterion: str, *keys: str) -> None:
        if criterion not in judge.criteria:
            raise self.source.error(
                ("judges", judge.name, *keys),
                f"there is no criterion {quoted(criterion)}. {suggest(criterion, judge.criteria)}",
            )


def open_project(tree: Tree, path: str) -> Project | None:
    """Reads a config file in a tree. Returns None if the tree has no such file."""
    if tree.version(path) is None:
        return None
    config, source = read_document(require(tree, path, limits.YAML_FILE_BYTES), path, Config)
    return Project(tree, source, config)


def open_local_project(path: Path) -> Project:
    """Reads a config file on disk. Inside a git repository, files outside it are refused, as in the Action."""
    project = open_project(FolderTree(boundary=repository_root(path)), path.as_posix())
    if project is None:
        raise InputError(f"There is no config file {path}. Name one with --config, or run `kappa-gate init`.")
    return project


def listed_configs(text: str) -> tuple[str, ...]:
    """Splits the Action's `config` input into its paths and globs, at commas and line ends."""
    entries = [posixpath.normpath(entry.strip()) for entry in re.split(r"[,\n]", text) if entry.strip()]
    return tuple(dict.fromkeys(entries)) or (DEFAULT_CONFIG,)


def is_config_match(entry: str, path: str) -> bool:
    """Tells whether a path is the one listed, or fits its glob. `*` stays in one folder, and `**/` has any depth."""
    if path.startswith(".github/workflows/"):  # The gate's workflow has the same name as a config.
        return False
    pattern = re.escape(entry).replace(r"\*\*/", "(?:[^/]+/)*").replace(r"\*", "[^/]*")
    return bool(re.fullmatch(pattern, path))


def chosen_judges(project: Project, names: Collection[str]) -> list[str]:
    """Returns the judges that are named, each once, or else all of them."""
    if not project.config.judges:
        raise InputError(f"{project.source.path}: there is no judge. Add one under `judges`.")
    return list(dict.fromkeys(names or project.config.judges))


def chosen_judge(project: Project, name: str | None) -> str:
    """Returns the judge that is named, or else the only one."""
    first, *others = chosen_judges(project, [name] if name else [])
    if others:
        raise InputError(f"{project.source.path}: name one of its judges: {listed(project.config.judges)}.")
    return first
