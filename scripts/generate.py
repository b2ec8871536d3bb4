"""Writes what is derived from the code: the container Action, JSON Schemas, the reference and the manual's output."""

import argparse
import json
import re
import sys
from pathlib import Path

from command_reference import command_reference
from format_reference import format_reference, table
from tutorials import with_real_output

from gate.config import schema as config
from gate.config.criterion import ReplyConfig
from gate.config.policy import Policy
from gate.config.rubric import Anchor, Rubric, RubricCriterion

ROOT = Path(__file__).resolve().parent.parent
CONTAINER_ACTION = """\
# Generated from ../action.yml by `make generate`. The reusable workflow names the Action of its own commit as
# `$/container`, because GitHub refuses `$/` for the one at the root.
"""
SCHEMAS = {"config": config.Config, "rubric": Rubric}
CONFIG_PARTS = (config.Config, config.JudgeConfig, ReplyConfig, Policy, config.ProbeConfig, config.ReleaseThreshold)
TABLES = {model.__name__: model for model in (*CONFIG_PARTS, RubricCriterion, Anchor)}
REFERENCE = "docs/configuration.md"


def schema(model):
    content = {"$schema": "https://json-schema.org/draft/2020-12/schema", **model.model_json_schema()}
    return json.dumps(content, indent=2) + "\n"


def default_cell(field):
    if field.is_required():
        return "required"
    if field.default_factory or field.default in (None, "", (), {}):
        return ""
    return f"`{str(field.default).lower()}`"


def key_table(model):
    rows = [(f"`{key}`", default_cell(field), field.description) for key, field in model.fields_by_key().items()]
    return table(["Key", "Default", "Meaning"], rows)


def with_key_tables(page):
    return re.sub(
        r"(<!-- keys of (\w+) -->\n).*?(<!-- end -->)",
        lambda match: f"{match[1]}{key_table(TABLES[match[2]])}\n\n{match[3]}",
        page,
        flags=re.DOTALL,
    )


def generated_files():
    action = (ROOT / "action.yml").read_text("utf-8")
    image = "image: ../Dockerfile # zizmor: ignore[unpinned-images] It is this commit's own."
    yield "container/action.yml", CONTAINER_ACTION + action.replace("image: Dockerfile", image)
    for name, model in SCHEMAS.items():
        yield f"schemas/{name}.json", schema(model)
    yield "docs/commands.md", command_reference()
    yield "docs/formats.md", format_reference()
    for page in sorted(ROOT.glob("docs/*.md")):
        text = page.read_text("utf-8")
        if "```console" in text:
            yield f"docs/{page.name}", with_real_output(text, ROOT)
    yield REFERENCE, with_key_tables((ROOT / REFERENCE).read_text("utf-8"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a file is out of date")
    checking = parser.parse_args().check
    stale = {
        path: text
        for path, text in generated_files()
        if not (ROOT / path).exists() or (ROOT / path).read_text("utf-8") != text
    }
    if checking and stale:
        sys.exit("Out of date, so run `make generate`:\n  " + "\n  ".join(stale))
    for path, text in stale.items():
        (ROOT / path).parent.mkdir(parents=True, exist_ok=True)
        (ROOT / path).write_text(text, "utf-8", newline="\n")
        print(f"Wrote {path}")


if __name__ == "__main__":
    main()
