"""Model-written exports in the shapes that the two tools write, and ways to read an import back."""

import json
from pathlib import Path

from gate.cases.loading import load_setup
from gate.config.project import open_local_project


def result(name, kind, **value):
    return {"id": "x1", "from_name": name, "to_name": "text", "type": kind, "origin": "manual", "value": value}


def choice(*choices, name="grounded"):
    return result(name, "choices", choices=list(choices))


def annotation(by, *results, **more):
    return {"completed_by": by, "result": list(results), "was_cancelled": False, "lead_time": 3.2, **more}


def task(number, *annotations, data=None, **more):
    data = data or {"answer": f"answer {number}"}
    return {"id": number, "annotations": list(annotations), "data": data, "predictions": [], "drafts": [], **more}


def rated(output, thumb, *, graders=True, **more):
    parts = [{"pass": graders, "score": int(graders), "reason": "Graded.", "assertion": {"type": "llm-rubric"}}]
    if thumb is not None:
        parts.append({"pass": thumb, "score": int(thumb), "reason": "Manual.", "assertion": {"type": "human"}})
    verdict = graders if thumb is None else thumb
    return {
        "testIdx": 0,
        "promptIdx": 0,
        "success": verdict,
        "vars": {"question": "Why?"},
        "prompt": {"raw": "Answer: Why?", "label": "Answer: {{question}}"},
        "provider": {"id": "openai:chat:gpt-4o-mini", "label": ""},
        "response": {"output": output},
        "gradingResult": {"pass": verdict, "score": int(verdict), "reason": "Graded.", "componentResults": parts},
    } | more


def results_file(*results):
    return {"evalId": "eval-1", "results": {"version": 3, "prompts": [], "results": list(results)}, "config": {}}


def written():
    return [json.loads(line) for line in Path("export-cases.jsonl").read_bytes().splitlines()]


def write_config(shown, *lines, criteria=("grounded",), levels="[no, yes]"):
    Path("prompt.md").write_text(f"{{{{ {shown} }}}}")
    replies = ", ".join(f"{name}: {{field: {name}, levels: {levels}}}" for name in criteria)
    head = f"version: 1\njudges:\n  main:\n    model: judge\n    prompt: prompt.md\n    reply: {{{replies}}}\n"
    Path("kappa-gate.yml").write_text(head + "".join(f"{line}\n" for line in lines))


def printed_lines(output):
    return [line for line in output.splitlines() if line.startswith("    ")]


def setup():
    return load_setup(open_local_project(Path("kappa-gate.yml")), "main")


def levels_checked(criterion="grounded"):
    levels = setup().judge.criteria[criterion].scale.levels
    return {
        each.case.id: " / ".join(levels[level] for level in each.levels)
        for each in setup().dataset.checked[criterion].cases
    }


def skipped_lines(output, place):
    """The lines that give a reason for skipping this place. There must be one."""
    lines = [line.strip() for line in output.splitlines() if line.endswith(f": 1 ({place})")]
    assert lines
    return lines
