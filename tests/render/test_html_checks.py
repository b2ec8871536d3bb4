"""The HTML report's tables of checks and slices, from the command and in real Chromium."""

from gate.cases.holdout import Holdout
from tests.support.browser import browser, open_page, page  # noqa: F401
from tests.support.projects import cases

# ruff: noqa: F811

HALF = Holdout(0.5, ("id",))
SCALE = {"levels": ["no", "yes"]}
RECORDED = {"verdicts": {"right": "said"}, "show": ["answer"], "reply": {"right": SCALE}, "policy": {"min_cases": 10}}
ROWS = [row | {"said": row["right"]} for row in cases(yes_yes=20, no_no=20)]
OUT_OF_VIEW = """table => [...table.querySelectorAll('th, td')].filter((cell) => {
    const frame = table.parentElement.getBoundingClientRect();
    return cell.getBoundingClientRect().right > Math.min(frame.right, innerWidth);
}).length + table.parentElement.scrollWidth - table.parentElement.clientWidth"""


def test_four_criteria_with_a_base_leave_room_for_the_limits(folder, page):
    names = ["faithful_to_the_sources", "answers_the_question", "polite_in_tone", "free_of_personal_data"]
    kind = RECORDED | {"verdicts": dict.fromkeys(names, "said"), "reply": dict.fromkeys(names, SCALE)}
    rows = [row | dict.fromkeys(names, row["right"]) for row in ROWS]
    folder.set_up(rows, kind).commit().set_up([row | {"said": "no"} for row in rows[:12]] + rows[12:], kind)
    open_page(page, folder, "check", "--base", "HEAD")
    assert page.locator(".checks td").filter(has_text="12 broken").count() == 4
    for width in (375, 820, 1920):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.eval_on_selector(".checks", OUT_OF_VIEW) == 0
        assert page.locator(".checks td:last-child").get_by_text("≥ 0.60").is_visible()


def written_by_the_judge(folder, ids, **settings):
    rows = [row | {"by": "Judge-1" if row["id"] in ids else "writer"} for row in ROWS]
    return folder.set_up(rows, RECORDED, generator={"column": "by"}, **settings)


def self_judging_cell(page):
    return page.locator(".checks tr").filter(has_text="own answers").locator("td").first


def test_a_failing_self_judging_check_leads_to_the_judges_own_answers(folder, page):
    open_page(page, written_by_the_judge(folder, {"c3", "c25"}), "check")
    self_judging_cell(page).get_by_role("button").click()
    assert page.locator(".case .id").all_text_contents() == ["c3", "c25"]


def test_a_self_judging_check_with_no_case_to_list_says_why(folder, page, snapshot):
    held_out = {row["id"] for row in ROWS if HALF.holds(row)}
    cells = {}
    open_page(page, written_by_the_judge(folder, held_out, holdout=0.5, group="id"), "check")
    cells["held out"] = self_judging_cell(page).inner_text()
    open_page(page, folder.set_up(ROWS, RECORDED, generator="judge-1"), "check")
    cells["no column"] = self_judging_cell(page).inner_text()
    assert cells == snapshot


def test_slices_that_a_holdout_withholds_are_not_called_rare(folder, page, snapshot):
    held_out = [row["id"] for row in ROWS if HALF.holds(row)]
    rows = [row | {"shop": "unseenword" if row["id"] in held_out[:3] else "main"} for row in ROWS]
    open_page(page, folder.set_up(rows, RECORDED, holdout=0.5, group="id", slices=["shop", "id"]), "check")
    some, every = page.locator(".outside").all_inner_texts()
    assert (" 3 cases" in some, f" {len(held_out)} cases" in every) == (True, True)
    assert some == snapshot
