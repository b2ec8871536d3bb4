"""One entry under `judges`, with what every kind of judge reads from it."""

from collections.abc import Iterable
from dataclasses import dataclass

from gate.config.adjust import adjusted
from gate.config.criterion import Criterion
from gate.config.document import YamlSource
from gate.config.judge import Judge, Method
from gate.config.prompt_file import read_prompt
from gate.config.schema import JudgeConfig
from gate.errors import InputError
from gate.files.tree import Tree, beside
from gate.text import normalise_column, quoted, suggest

_ANSWER_NAMES = ("answer", "response", "output", "completion")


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
        """The columns that `show` and `compare` name."""
        return tuple(dict.fromkeys([*map(normalise_column, self.config.show or ()), *(self.compare or ())]))

    def place(self, *keys: str) -> str:
        return self.source.place("judges", self.name, *keys)

    def error(self, key: str, message: str) -> InputError:
        return InputError(f"{self.place(key)}: {message}")

    def path(self, key: str) -> str:
        return beside(self.source.path, getattr(self.config, key))

    def prompt(self, key: str) -> str | None:
        return getattr(self.config, key) and read_prompt(self.tree, self.path(key), self.place(key))

    def refuse(self, keys: Iterable[str], reason: str) -> None:
        """Refuses settings that this kind of judge would ignore."""
        for key in keys:
            if key in self.config.model_fields_set:
                raise self.error(key, f"{reason}, so {quoted(key)} would have no effect. Remove it.")

    def judge(self, method: Method, criteria: Iterable[Criterion], shown: tuple[str, ...]) -> Judge:
        usual = [column for column in _ANSWER_NAMES if column in shown] or shown[-1:]
        answer = normalise_column(self.config.answer) if self.config.answer else next(iter(usual), None)
        if answer and answer not in shown:
            raise self.error("answer", f"the judge does not see {quoted(answer)}. {suggest(answer, shown)}")
        by_name = {criterion.name: criterion for criterion in criteria}
        for name, adjustment in self.config.adjust.items():
            if name not in by_name:
                raise self.error("adjust", f"the judge has no criterion {quoted(name)}. {suggest(name, by_name)}")
            by_name[name] = adjusted(by_name[name], adjustment, self.place("adjust", name))
        return Judge(self.name, method, self.config.model, by_name, shown, answer, self.compare)
