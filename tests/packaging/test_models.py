"""Users copy the model that `init` and the docs name, so it must not be one that is being retired."""

import inspect
import re
from pathlib import Path
from typing import get_args

from openai.types.shared import chat_model

from gate.cli.init import DEFAULT_MODEL

ROOT = Path(__file__).parents[2]
EXAMPLES = [file for suffix in ("md", "yml", "py") for file in ROOT.glob(f"examples/**/*.{suffix}")]
# A config of recorded verdicts says which model gave them, and calls none.
PAGES = [
    ROOT / "README.md",
    *ROOT.glob("docs/*.md"),
    *(file for file in EXAMPLES if b" verdicts: {" not in file.read_bytes()),
]


def retiring():
    notes = inspect.getsource(chat_model).partition("Deprecated values")[2]
    return set(re.findall(r'"([\w.-]+)"', notes))


def test_the_default_model_is_current():
    assert "gpt-5-mini" in retiring()
    assert DEFAULT_MODEL in set(get_args(chat_model.ChatModel)) - retiring()


def test_no_page_advises_a_retiring_model():
    advised = {
        (page.name, name)
        for page in PAGES
        for name in re.findall(r"(?:model: |--model |--writer |model=\")(?:\w+[/:])?([\w.-]+)", page.read_text("utf-8"))
    }
    assert ("judges.md", DEFAULT_MODEL) in advised
    assert [each for each in advised if each[1] in retiring()] == []
