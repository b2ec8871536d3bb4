"""The audits that users store in a labels folder: draws from one set of outputs, and people's votes on them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from gate.cases.case import Case, digest, key_of
from gate.cases.columns import with_columns
from gate.cases.copies import CopyKeys
from gate.cases.labels import Labelled, pool_votes, read_vote
from gate.cases.loading import CasesFile
from gate.cases.release import Pair
from gate.cases.votes import Record, read_votes, votes_by_case
from gate.config.judge import Judge
from gate.config.project import AS_STORED, Project
from gate.errors import InputError
from gate.files import limits
from gate.files.tree import Tree, decode, require
from gate.tables import Row, Table
from gate.text import normalise_column

_DRAW_FILE = re.compile(r"draw-[0-9]+\.json")
FEWEST_DRAWN = 50

# The text that the judge is shown of one output, by column. None stands for one that is blank or missing.
Text = dict[str, str] | None


class Group(BaseModel):
    """The outputs that had one verdict, or whose verdict moved in one way. Blank and unchanged ones are in no group.

    `size` counts distinct outputs, and `rows` their copies too. Each of `drawn` is an output, or a before and after.
    """

    model_config = ConfigDict(defer_build=True, extra="forbid")

    verdict: str
    size: int = Field(ge=1)
    rows: int = Field(ge=1)
    drawn: list[list[Text]]


class Draw(Record):
    """Each folder in `audits/` has its own `votes/`, and a `draw-SIZE.json` for each draw."""

    name: str  #: The folder's name, which holds a digest of the outputs' text.
    outputs: str  #: The name of their file.
    size: int
    groups: list[Group] = Field(min_length=1)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        # Taking out the outputs that are hard to label, or that people failed, would raise the rate.
        drawn = sum(len(group.drawn) for group in self.groups)
        if drawn != self.size or drawn < min(FEWEST_DRAWN, sum(group.size for group in self.groups)):
            raise ValueError("outputs have been added to it or taken out")
        return self

    @property
    def texts(self) -> list[dict[str, str]]:
        return [text for group in self.groups for item in group.drawn for text in item if text]


class CompleteAudit(NamedTuple):
    """A draw, with the label of each of its outputs on one criterion, by the output's key."""

    folder: str
    draw: Draw
    labels: Mapping[str, Labelled]


@dataclass(frozen=True)
class Audit:
    """Its `draws`, the largest last, and the votes on them.

    `folder` is its path from the config's folder, and `file` has the drawn outputs as cases.
    """

    folder: str
    judge: Judge
    draws: Sequence[Draw]
    file: CasesFile

    def unlabelled(self, criterion: str) -> int:
        return sum(not pool.labelled for pool in self.file.pools[criterion])

    def complete(self, criterion: str) -> CompleteAudit | None:
        """Returns the largest draw that has all its labels. Drawing more must not undo what that one has shown."""
        labels = {pool.case.key: pool.labelled for pool in self.file.pools[criterion] if pool.labelled}
        for draw in reversed(self.draws):
            keys = {key_of(text, self.judge) for text in draw.texts}
            if keys <= labels.keys():
                return CompleteAudit(self.folder, draw, {key: labels[key] for key in keys})
        return None


def rate_audit_name(cases: Iterable[Case], judge: Judge) -> str:
    """Returns the name of the audit of these outputs. Their ids and their order make no difference."""
    return _name("rate", (case.key for case in cases), judge)


def change_audit_name(pairs: Iterable[Pair], judge: Judge) -> str:
    return _name("change", (f"{before.key} {after.key if after else ''}" for before, after in pairs), judge)


def audits_folder(project: Project, judge: Judge) -> str:
    """Returns the folder of a judge's audits, as a path from the config's folder."""
    return f"{project.entry(judge.name).cases.labels_folder}/audits"


def audit_names(project: Project, judge: Judge) -> list[str]:
    names = project.tree.names_in(project.path(audits_folder(project, judge)))
    return sorted(name for name in names if name.startswith(("rate-", "change-")))


def draw_path(project: Project, judge: Judge, draw: Draw) -> str:
    return project.path(f"{audits_folder(project, judge)}/{draw.name}/draw-{draw.size}.json")


def read_audit(project: Project, judge: Judge, name: str) -> Audit | None:
    """Reads an audit and its votes. Returns None if there is none of this name for the columns that the judge sees."""
    folder = f"{audits_folder(project, judge)}/{name}"
    files = filter(_DRAW_FILE.fullmatch, project.tree.names_in(project.path(folder)))
    found = (_read_draw(project.tree, project.path(f"{folder}/{file}")) for file in files)
    draws = sorted((draw for draw in found if draw.name == name), key=lambda draw: draw.size)
    texts = [text for draw in draws for text in draw.texts]
    if not texts or any(text.keys() != set(judge.shown) for text in texts):
        return None
    return Audit(
        folder, judge, draws, _with_votes(project, judge, folder, {key_of(text, judge): text for text in texts})
    )


def _read_draw(tree: Tree, path: str) -> Draw:
    try:
        return Draw.model_validate_json(decode(require(tree, path, limits.DATA_FILE_BYTES), path))
    except ValidationError as error:
        raise InputError(
            f"{path}: this audit cannot be read ({error.errors()[0]['msg'].removeprefix('Value error, ')}). If a later "
            "release wrote it, upgrade Kappa Gate. Otherwise, restore the file from git.",
            code="bad_record",
        ) from None


def _name(kind: str, keys: Iterable[str], judge: Judge) -> str:
    return f"{kind}-{digest([*judge.judged_columns, *sorted(judge.shown), *sorted(keys)])[:16]}"


def _with_votes(project: Project, judge: Judge, folder: str, texts: Mapping[str, Mapping[str, str]]) -> CasesFile:
    """Returns the drawn outputs as cases, with the votes in the audit's own folder."""
    cases: Sequence[Case] = [Case(key[:12], key, text) for key, text in texts.items()]
    rows = [Row(number, dict(case.row)) for number, case in enumerate(cases, 1)]
    named = with_columns(Table(folder, "output", judge.shown, rows), (), AS_STORED)
    in_folder = read_votes(project.tree, project.records_in(f"{folder}/votes"))
    names = {name: {normalise_column(name)} for name in judge.criteria}
    votes, without_case = votes_by_case(in_folder, names, named, cases, judge)
    copies = {key: CopyKeys((key, False), (key, False), (key, False)) for key in texts}
    pools = {}
    for name, criterion in judge.criteria.items():
        read = partial(read_vote, project=project, judge=judge, criterion=name, named=named)
        pools[name] = pool_votes(((case, ()) for case in cases), votes[name], read, criterion.scale, copies)
    return CasesFile(named, cases, copies, {}, votes, pools, without_case)
