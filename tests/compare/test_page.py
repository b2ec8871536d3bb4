"""The page of `kappa-gate compare`, in real Chromium."""

import json
from itertools import pairwise

import pytest

from tests.compare.test_compare import MODELS, PRICES, ROWS, TOP, Models
from tests.support.browser import browser, open_page, page  # noqa: F401
from tests.support.judge_server import prompt_of
from tests.support.projects import PROMPT, cases

# ruff: noqa: F811

MARKUP = "<img src=x>"
ROWS_AS_DRAWN = """rows => rows.map((row) => {
    const box = (selector) => row.querySelector(selector).getBoundingClientRect();
    const axis = box('.over'), bar = row.querySelector('.interval').getBBox();
    const middle = (selector) => box(selector).x + box(selector).width / 2 - axis.x;
    const places = [bar.x, bar.x + bar.width, middle('.point'), middle('line.limit')];
    const edges = [...row.querySelectorAll('b, .point')].map((part) => part.getBoundingClientRect());
    return {
        name: row.querySelector('th b').innerText,
        cost: row.querySelector('td b').innerText,
        axis: [axis.left, axis.right],
        top: axis.top,
        bottom: axis.bottom,
        places: places.map((x) => x / axis.width),
        isInView: edges.every((edge) => edge.left >= 0 && edge.right <= innerWidth),
    };
})"""


def test_prompts_of_one_price_each_have_a_row_with_their_whole_name(folder, page, monkeypatch):
    models = {
        f"{'a_long_prompt_name_' * 5}{number}.md": model for number, model in enumerate(["poor", "large", "small"])
    }
    for name, model in models.items():
        folder.write(name, f"{model} {PROMPT}")
    folder.set_up(ROWS, top=TOP, prices={"input": 10, "output": 20})
    monkeypatch.chdir(folder.path)

    def answer(body):
        return Models()(body | {"model": prompt_of(body).split()[0]})

    open_page(page, folder, "compare", *(f"--prompt={name}" for name in models), "--json=ranking.json", answer=answer)
    ranking = json.loads((folder.path / "ranking.json").read_text("utf-8"))["ranking"]
    assert ranking[0]["name"] in page.locator("main li").first.inner_text()
    for width in (375, 1920):
        page.set_viewport_size({"width": width, "height": 800})
        rows = page.eval_on_selector_all(".ranking tbody tr", ROWS_AS_DRAWN)
        assert [models[row["name"]] for row in rows] == ["large", "small", "poor"]
        assert page.evaluate("document.documentElement.scrollWidth") == width
        for upper, lower in pairwise(rows):
            assert upper["bottom"] < lower["top"] and upper["axis"] == lower["axis"]
        lowest = float(page.locator(".plot text:not(.limit)").first.text_content())
        for row, rank in zip(rows, ranking, strict=True):
            values = [lowest + place * (1 - lowest) for place in row["places"]]
            assert values == pytest.approx([*rank["criteria"]["right"]["interval"], rank["kappa"], 0.6], abs=0.01)
            assert float(row["cost"].removeprefix("$")) == pytest.approx(rank["cost_per_1000"], abs=0.005)
            assert row["isInView"]


def signs_by_name(page):
    rows = page.locator(".ranking tbody th").all()
    return {
        row.locator("b").inner_text(): [sign.get_attribute("title") for sign in row.locator(".sign").all()]
        for row in rows
    }


def test_a_row_says_whether_its_candidate_passes_and_its_name_stays_text(folder, page):
    models = [f"--model={name}" for name in (MARKUP, "poor", "gone")]
    open_page(page, folder.set_up(ROWS, top=TOP), "compare", *models, answer=Models())
    assert signs_by_name(page) == {MARKUP: ["Pass"], "poor": ["Fail"], "gone": ["Error"]}
    assert (page.locator(".plot").count(), page.locator("script, img").count()) == (2, 0)


def test_only_the_winners_row_has_a_result_on_the_held_out_cases(folder, page):
    folder.set_up(cases(yes_yes=36, no_no=36), top=TOP, holdout=0.5, group="answer")
    open_page(page, folder, "compare", *MODELS, *PRICES, answer=Models())
    assert signs_by_name(page) == {"large": ["Pass", "Pass"], "small": ["Pass"]}
