"""A committed judge, and changes to it."""

from gate.changes.review import review_change
from gate.files.tree import FolderTree, GitTree
from tests.support.judge_server import prompt_of
from tests.support.projects import PROMPT, cases, field, obedient, replying

FEW = {"min_cases": 20}
ROWS = cases(yes_yes=20, no_no=20)


def sloppy(body):
    """A prompt that says `Be brief` gets the first seven cases wrong."""
    wrong = "Be brief" in prompt_of(body) and int(field(body).split()[1]) < 7
    return replying(body, "no") if wrong else obedient(body)


def worsened(folder, **policy):
    return folder.set_up(ROWS, policy=FEW | policy).commit().write("prompt.md", PROMPT + " Be brief.")


def against_base(folder, answer=sloppy):
    return folder.check("--base", "HEAD", answer=answer)


def review(folder):
    return review_change("kappa-gate.yml", head=FolderTree(folder.path), base=GitTree(folder.path, "HEAD"))


def notices(change, result="warn"):
    """The details of the change's notices, by their code."""
    return {notice.code: notice.details for notice in change.notices if notice.result == result}


def reported(run):
    """The details of a report's notices, by their code."""
    return {notice["code"]: notice["details"] for notice in run.report["notices"]}
