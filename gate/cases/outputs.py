"""Unlabelled outputs, for a judge to score."""

from collections.abc import Sequence
from dataclasses import dataclass

from gate.cases.case import Case, generator_columns, generator_names, judge_columns, load_table, read_cases
from gate.config.judge import Judge
from gate.config.schema import Generator
from gate.errors import InputError
from gate.files.tree import Tree


@dataclass(frozen=True)
class Outputs:
    """Unlabelled cases, and who wrote their answers."""

    cases: Sequence[Case]
    generators: frozenset[str]


def read_outputs(tree: Tree, path: str, judge: Judge, generator: Generator | str, named_at: str = "") -> Outputs:
    if isinstance(generator, str):
        generator = Generator.model_construct(names=(generator,))
    table = load_table(tree, path, judge_columns(judge) | generator_columns(generator), named_at)
    cases = read_cases(table, judge)
    if not cases:
        raise InputError(f"{path}: there are no outputs in this file. Add a row for each.")
    return Outputs(cases, generator_names(generator, cases))
