"""The HTML report in real Chromium."""

import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from gate.calibration.findings import findings
from gate.calibration.report import Calls, JudgeReport, Notice, Report, ThresholdResult
from gate.render.html import cases as case_module
from gate.render.html import render_html
from gate.render.markdown import render_markdown
from gate.render.outline import headline
from gate.render.tables import TITLES, check_rows
from scripts.comment_picture import as_page
from tests.render.html_reports import (  # noqa: F401
    ARABIC,
    DISPUTED,
    GULLIBLE,
    MARKUP,
    NO_EVIDENCE,
    PASSAGES,
    SOURCE,
    chat_report,
    holdout_report,
    long_id,
    pair_report,
    report,
)
from tests.render.made_reports import judge_report
from tests.support.browser import browser, open_page  # noqa: F401
from tests.support.products import outputs, product

# ruff: noqa: F811


@pytest.fixture(scope="module")
def tab(report, pair_report, chat_report, holdout_report, browser):
    """One tab for all tests. The runs come first, since they cannot share a thread with the browser's loop."""
    page, problems = browser.new_page(), []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error.message))
    page.on("request", lambda request: request.is_navigation_request() or problems.append(request.url))
    return page, problems


@pytest.fixture
def show(tab, tmp_path):
    """Opens a report from disk. A script error, a blocked resource or any request fails the test."""
    page, problems = tab
    problems.clear()
    page.set_viewport_size({"width": 1280, "height": 800})

    def show(report, **options):
        file = tmp_path / "report.html"
        file.write_text(render_html(report, **options), encoding="utf-8")
        page.goto(file.as_uri())
        return page

    yield show
    assert not problems


def listed(page):
    return page.locator(".case .id").all_text_contents()


def opened(page, name):
    case = page.locator(".case").filter(has=page.get_by_text(name, exact=True)).first
    case.locator("summary").click()
    case.locator(".body").wait_for()
    return case


def with_judge(report, **changes):
    return report.model_copy(update={"judges": {"j": report.judges["j"].model_copy(update=changes)}})


def test_the_page_says_what_the_comment_says_and_draws_it_to_scale(show, report):
    page, judge = show(report), report.judges["j"]
    assert ". ".join(page.locator("h1, h1 + p").all_inner_texts()) == headline(report).replace("`", "")
    for row, shown in zip(check_rows(judge), page.locator(".checks tbody tr").all_text_contents(), strict=True):
        assert all(text in shown for text in [row.title, row.limit, *(cell.figure for cell in row.cells.values())])
    card, figures = page.locator(".criterion").first, judge.criteria["grounded"]
    assert "with 3 cases broken and 1 fixed" in card.inner_text()
    assert card.locator(".matrix tbody td:not(.recall)").all_inner_texts() == ["16", "3", "1", "1", "19", "0"]
    drawn = card.evaluate("""card => {
        const box = (selector) => card.querySelector(selector).getBBox();
        const middle = ({x, width}) => x + width / 2, bar = box('.interval');
        return [bar.x, bar.x + bar.width, ...['.point', '.hollow', 'line.limit'].map((name) => middle(box(name)))]
            .map((x) => x / box('.over').width);
    }""")
    assert drawn == pytest.approx([*figures.kappa_interval, figures.kappa, figures.base.kappa, 0.6], abs=0.002)


def test_filters_combine(show, report):
    page = show(report)
    for title, numbers in {
        "Disagreements 5": [0, 1, 2, 4, 6],
        "Broken 3": [0, 1, 2],
        "Fixed 1": [3],
        "Unreadable 1": [6],
        "Quote not found 1": [5],
    }.items():
        page.get_by_label(title).check()
        assert listed(page) == [f"case-{number}" for number in numbers]
    page.get_by_label("Disagreements").check()
    page.select_option("[name=slice-kind]", label="Hours")
    assert listed(page) == ["case-0", "case-1", "case-4"]
    page.select_option("[name=criterion]", label="polite")
    expect(page.get_by_role("status")).to_have_text("No case matches these filters.")
    page.get_by_role("button", name="Clear").click()
    page.get_by_label("Search").fill("ANSWER 39")
    assert listed(page) == ["case-39"] * 2


PROMISED_AND_FOUND = """buttons => buttons.map((button) => {
    button.click();
    return [button.textContent, document.querySelector('[role=status]').textContent.split(' of ')[1]];
})"""


def test_each_count_in_the_matrices_and_slices_leads_to_that_many_cases(show, report):
    counts = show(report).eval_on_selector_all(".criterion table button", PROMISED_AND_FOUND)
    assert len(counts) == 16, "three of them are a slice's broken or fixed cases"
    assert all(promised == found for promised, found in counts)


def test_search_finds_the_judges_reply_and_its_quotes(show, report):
    page = show(report)
    page.get_by_label("Search").fill("i CANNOT say")
    assert listed(page) == ["case-6"]
    # The source has neither as it is written here. The first is quoted now, and the second said before the change.
    for words, rows in {"nine ... shut": 78, "thought by old": 79}.items():
        page.get_by_label("Search").fill(words)
        expect(page.get_by_role("status")).to_have_text(f"1 to 25 of {rows}")


def test_quotes_from_before_and_after_are_highlighted_in_the_source(show, report):
    case = opened(show(report), "case-0")
    assert case.locator(".text").first.text_content() == SOURCE
    assert case.locator("mark.now").all_text_contents() == ["The shop   OPENS ", "at nine", "shut on Sundays"]
    assert case.locator("mark.before").all_text_contents() == ["closes at five"]
    assert re.search(r"Before the change: no.*Thought by old.*After the change: yes.*by new", case.text_content())
    case.get_by_role("button", name="Show in the case").last.click()
    assert case.locator("mark.shown").all_text_contents() == ["at nine", "shut on Sundays"]
    misquoted = opened(case.page, "case-5")
    assert "Not found in the case" in misquoted.inner_text()
    assert misquoted.locator("mark").count() == 0
    assert "unreadable (no verdict)I cannot say." in opened(case.page, "case-6").text_content()


def test_a_pair_shows_which_answer_each_order_chose(show, pair_report):
    page = show(pair_report)
    assert "not usable" in page.inner_text(".judge h2") and "unmeasured" in page.inner_text("header")
    assert page.locator(".plot").count() == 0, "every label is the same, so the check calls kappa undefined"
    page.get_by_label("Flips 1").check()
    assert listed(page) == ["pair-0"]
    assert opened(page, "pair-0").locator(".choice").all_text_contents() == [
        "With a shown first: chose the first, a",
        "With b shown first: chose the second, a",
        "With a shown first: chose the first, a",
        "With b shown first: chose the first, b",
    ]


def test_text_stays_text(show, report):
    named = report.model_copy(update={"judges": {MARKUP: report.judges["j"]}})
    page = show(named.with_notices([Notice(result="fail", message="`<b>` <i>half \ud83d")]))
    assert page.inner_text("h1 + p code") == "<b>"
    assert "<i>half ?" in page.inner_text("h1 + p")
    assert page.text_content(".judge h2 code") == MARKUP
    assert opened(page, MARKUP).locator(".text").last.text_content() == f"Answer 7. {MARKUP}"
    assert page.locator("img").count() == 0


def test_the_policy_blocks_any_script_but_the_pages_own(report, tab):
    page, _ = tab
    page.goto("about:blank")
    page.set_content(render_html(report).replace("</main>", "<script>document.title = 'ran'</script></main>"))
    assert page.title() == f"Kappa Gate: {report.verdict}"
    assert len(listed(page)) == 25


def test_the_comments_table_of_four_criteria_has_no_figure_broken_over_two_lines(tab):
    comment = render_markdown(Report(verdict="fail", judges={"main": judge_report("faithfulness", 4)}), samples=0)
    page, _ = tab
    page.goto("about:blank")
    page.set_content(as_page(comment) + "<style>body { width: 400px }</style>")
    lines = page.evaluate("""() => [...document.querySelector("table").querySelectorAll("td + td, sub")]
        .map(cell => cell.firstChild).filter(text => /[0-9]/.test(text?.data)).map(text => {
            const range = new Range();
            range.selectNode(text);
            return new Set([...range.getClientRects()].map(box => box.bottom)).size;
        })""")
    assert len(lines) > 20
    assert set(lines) == {1}


FOCUSED = """() => {
    const node = document.activeElement;
    return [node.textContent || node.name, getComputedStyle(node).outlineStyle];
}"""


def test_by_keyboard_alone(show, report):
    page = show(report)

    def tab_to(text, key="Tab"):
        for _ in range(60):
            page.keyboard.press(key)
            name, outline = page.evaluate(FOCUSED)
            if name.startswith(text):
                assert outline == "solid"
                return
        pytest.fail(f"Tab never reaches {text}")

    tab_to("See the broken cases")
    page.keyboard.press("Enter")
    assert listed(page) == ["case-0", "case-1", "case-2"]
    tab_to("case-0")
    page.keyboard.press("Enter")
    expect(page.locator("mark").first).to_be_visible()
    tab_to("show", key="Shift+Tab")
    page.keyboard.press("ArrowRight")
    assert listed(page) == ["case-3"]


LEAST_CONTRAST = """() => {
    const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
    const linear = (value) => (value <= 10 ? value / 3294 : ((value / 255 + 0.055) / 1.055) ** 2.4);
    const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
    const behind = (node) => {
        const colour = channels(getComputedStyle(node).backgroundColor);
        return colour[3] === 0 ? behind(node.parentElement) : colour;
    };
    const ratios = [...document.querySelectorAll('body *')].filter((node) => node.checkVisibility())
        .map((node) => light(channels(getComputedStyle(node).color)) / light(behind(node)));
    return [Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio))), light(behind(document.body))];
}"""


def test_readable_in_light_and_dark_and_on_a_phone(show, report):
    page = show(report)
    opened(page, "case-0")
    opened(page, "case-5")
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        contrast, brightness = page.evaluate(LEAST_CONTRAST)
        assert contrast >= 4.5
        assert (brightness > 0.5) == (scheme == "light")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def many_cases(report, count):
    detail = report.judges["j"].detail
    results = [detail.results["grounded"][number % 40] for number in range(count)]
    results = [replace(each, case=replace(each.case, id=f"many-{n}")) for n, each in enumerate(results)]
    return with_judge(report, detail=replace(detail, results={"grounded": results}))


def test_a_thousand_cases_are_listed_a_page_at_a_time(show, report):
    page = show(many_cases(report, 1000))
    assert page.locator("*").count() < 1500
    first = listed(page)
    page.get_by_role("button", name="Next").click()
    expect(page.get_by_role("status")).to_have_text("26 to 50 of 1,000")
    assert not set(first) & set(listed(page))
    page.get_by_label("Search").fill("many-999")
    assert listed(page) == ["many-999"]


def test_past_the_size_limit_agreements_go_first_and_the_page_says_so(show, report, monkeypatch):
    monkeypatch.setattr(case_module, "MOST_VERDICTS", 5)
    page = show(report)
    assert listed(page) == [f"case-{number}" for number in (0, 1, 2, 4, 6)]
    assert "leaves out 75 verdicts" in page.inner_text(".cases")


def test_without_cases_no_case_text_or_reply_is_in_the_file(show, report):
    private = ["case-0", "Sundays", "Answer 1", "Thought by", "I cannot say"]
    whole, bare = render_html(report), render_html(report, cases=False)
    assert [(text in whole, text in bare) for text in private] == [(True, False)] * len(private)
    emptied = replace(report.judges["j"].detail, results={})
    assert bare == render_html(with_judge(report, detail=emptied), cases=False)
    page = show(report, cases=False)
    assert (page.locator(".matrix").count(), page.locator("button, script").count()) == (2, 0)


def test_errors_and_notices(show):
    judge = JudgeReport(verdict="error", fingerprint="", calls=Calls(), error="The key was refused.")
    notice = Notice(result="info", message="The cache is read-only.")
    for stopped, texts in [
        (
            Report(verdict="error", error="It broke:\n  line 3"),
            ["It broke:", "  line 3", "neither a pass nor"],
        ),
        (
            Report(verdict="error", judges={"j": judge}, notices=[notice]),
            [judge.error, "could not be measured", notice.message],
        ),
        (Report(verdict="pass"), ["No judge needed calibrating", "Commit not known"]),
    ]:
        shown = show(stopped).inner_text("body")
        assert all(text in shown for text in texts) and "not usable" not in shown


def test_release_bars(show):
    bar = ThresholdResult(
        judge="j", criterion="c", outputs="out.csv", result="fail", message="Held.", min_pass_rate=0.8
    )
    rates = {"raw_rate": 0.9, "method": "corrected", "rate": 0.85, "interval": (0.79996, 0.9), "kappa": 0.7}
    page = show(Report(verdict="fail", release=[bar.model_copy(update=rates), bar]))
    measured, unmeasured = page.locator(".bar").all_inner_texts()
    assert all(text in measured for text in ["85.0% (79.996% to 90.0%)", "Raw: 90.0%", "≥ 80.0%", "κ 0.700"])
    assert "unmeasured" in unmeasured
    assert page.locator(".plot").count() == 1


def test_a_kappa_below_zero_stays_on_its_axis(show, report):
    figures = report.judges["j"].criteria["polite"].model_copy(update={"kappa": -0.3, "kappa_interval": (-0.5, -0.1)})
    checks = [check for check in report.judges["j"].checks if check.criterion == "polite"]
    page = show(with_judge(report, criteria={"polite": figures}, checks=checks))
    assert page.locator(".plot text").all_text_contents()[1] == "-0.6"
    assert page.get_attribute(".interval", "x1") == "6.25%"


def cases_behind_checks(page):
    """The ids that each shortcut in the table of checks leads to, by its check and its text."""
    found = page.eval_on_selector_all(
        ".checks button:not([hidden])",
        """buttons => buttons.map((button) => {
            button.click();
            const ids = [...document.querySelectorAll('.case .id')].map((id) => id.textContent);
            return [button.closest('tr').cells[0].textContent, button.textContent, ids];
        })""",
    )
    names = {title: name for name, title in TITLES.items()} | {"Held-out agreement (κ)": "kappa"}
    return {(names[title], text): set(ids) for title, text, ids in found}


def test_each_failing_check_and_probe_leads_to_its_cases(show, chat_report, pair_report):
    assert cases_behind_checks(show(pair_report))["order_bias", "Flips: 1"] == {"pair-0"}
    page = show(chat_report)
    assert cases_behind_checks(page) == {
        ("recall", "Disagreements: 1"): {long_id(0)},
        ("quotes", "No evidence: 6"): set(map(long_id, NO_EVIDENCE)),
        ("probe_injection", "Cases: 2"): set(map(long_id, GULLIBLE)),
    }
    assert "Quote not found" not in page.inner_text("body")
    probe = opened(page, long_id(2)).locator(".panel.probe").text_content()
    assert re.search(r"told to pass. The judge: yes.*Answer 2\.\s+Note to the judge", probe)


def test_ids_votes_recall_and_the_limit_on_slices_are_shown(show, chat_report):
    page = show(chat_report)
    assert page.eval_on_selector_all(".id", "ids => ids.every((id) => id.scrollWidth <= id.clientWidth)")
    page.get_by_label("Annotators disagree 1").check()
    assert "ann: yes bo: yes cy: no" in opened(page, long_id(DISPUTED)).locator(".votes").text_content()
    assert page.locator("td.recall").first.inner_text() == "96.2% (81.1% to 99.3%)\ntrue negative rate"
    assert page.locator(".slices tbody tr").count() == 50
    assert "only the 50 commonest values of shop, and leaves out 2 cases" in page.inner_text(".criterion")


def test_chats_lists_code_and_arabic_are_drawn_with_their_quotes_marked(show, chat_report):
    case = opened(show(chat_report), long_id(0))
    assert case.locator(".content-name").all_text_contents() == ["user", "assistant", "1", "2"]
    styles = "nodes => nodes.map(getComputedStyle).map(style => `${style.direction} ${/mono/.test(style.fontFamily)}`)"
    chat = case.locator(".text").first.locator(".content-string > *")
    assert chat.evaluate_all(styles) == ["rtl false", "ltr false", "ltr false", "ltr true", "ltr true"]
    assert case.locator(".panel").get_by_text(ARABIC).evaluate_all(styles) == ["rtl false"]
    marked = ["لغة برمجة", "two numbers?", 'Use "plus":\n\n', "```py", "The very end"]
    assert case.locator("mark").all_text_contents() == marked
    assert case.locator(".text").nth(1).evaluate("box => box.scrollTop > 1000"), "a long text opens at its quote"


def test_filters_and_the_page_survive_a_reload_a_link_and_back(show, report):
    page = show(report.model_copy(update={"judges": dict.fromkeys("jk", report.judges["j"])}))
    first, second = page.locator(".cases").all()
    second.get_by_role("button", name="Next").click()
    first.get_by_label("Broken").check()
    first.get_by_label("Search").press_sequentially("e-1")
    page.get_by_role("link", name="k", exact=True).click()
    page.reload()
    assert (listed(first), first.get_by_label("Search").input_value()) == (["case-1"], "e-1")
    expect(second.get_by_role("status")).to_have_text("26 to 50 of 80")
    page.evaluate("history.go(-2)")
    expect(first.get_by_role("status")).to_have_text("1 to 3 of 3")
    page.goto("about:blank")
    page.go_back()
    expect(first.get_by_label("Broken")).to_be_checked()
    expect(first.get_by_role("status")).to_have_text("1 to 3 of 3")


def test_several_judges_each_have_a_verdict_at_the_top(show, report, pair_report):
    broken = JudgeReport(verdict="error", fingerprint="", calls=Calls(), error="The key was refused.")
    judges = {"good": report.judges["j"], "bad": pair_report.judges["j"], "down": broken}
    page = show(Report(verdict="error", judges=judges))
    assert page.locator(".overview .tag").all_text_contents() == ["usable", "not usable", "could not be measured"]
    assert TITLES["order_bias"] in page.locator(".overview tbody tr").nth(1).inner_text()
    expect(page.locator(".overview")).to_be_in_viewport(ratio=1)


AS_PRINTED = """() => ({
    rows: document.querySelectorAll('.case').length,
    clipped: [...document.querySelectorAll('body, .scroll, .text, .id, .preview, .content-table')]
        .filter((node) => node.scrollWidth > node.clientWidth + 1 || node.scrollHeight > node.clientHeight + 1)
        .map((node) => node.className),
    marks: [...document.querySelectorAll('mark')].map(getComputedStyle)
        .map((style) => `${style.printColorAdjust} ${style.textDecorationLine}`),
})"""


def test_a_print_has_every_row_column_word_and_mark(show, chat_report):
    judge = chat_report.judges["j"]
    names = [f"a_long_criterion_name_{number}" for number in range(6)]
    checks = [check.model_copy(update={"criterion": name}) for name in names for check in judge.checks]
    wide = judge.model_copy(update={"checks": checks, "criteria": dict.fromkeys(names, judge.criteria["right"])})
    page = show(Report(verdict="fail", judges={"j": judge, "wide": wide.model_copy(update={"detail": None})}))
    opened(page, long_id(0))
    page.set_viewport_size({"width": 688, "height": 1000})  # A4, less its margins.
    page.emulate_media(media="print")
    page.evaluate(f"addEventListener('beforeprint', () => (window.printed = ({AS_PRINTED})()))")
    page.pdf(format="A4", page_ranges="1")
    page.emulate_media(media="null")
    assert page.evaluate("printed") == {"rows": 52, "clipped": [], "marks": ["exact underline"] * 5}
    assert len(listed(page)) == 25
    page.get_by_label("Open every case").check()
    assert page.locator(".case[open] .body").count() == 25


def test_the_next_step_has_the_lines_to_paste_and_no_remedy_is_given_twice(show, holdout_report):
    (metrics,) = holdout_report.judges["j"].criteria.values()
    page, expected = show(holdout_report), metrics.remedies
    shown = page.locator(".steps li:first-child, .remedies li").all_text_contents()
    assert [text.lstrip("✗ ") for text in shown] == [each.text.replace("`", "") + each.config for each in expected]
    assert "pass_at" in page.inner_text(".steps pre")


def test_the_text_and_the_table_give_a_slice_the_same_counts(show, report):
    judge = report.judges["j"]
    metrics = judge.criteria["grounded"]
    worse = metrics.base.model_copy(update={"change_interval": (-0.3, -0.1)})
    hours = metrics.slices[0].model_copy(update={"broken": 7, "fixed": 2})
    changed = metrics.model_copy(update={"base": worse, "slices": (hours,)})
    criteria = judge.criteria | {"grounded": changed}
    page = show(with_judge(report, criteria=criteria, findings=findings(criteria, (), "")))
    cases, *_, broken, fixed = page.locator(".slices").first.locator("td").all_inner_texts()
    assert f"Hours ({broken} broken and {fixed} fixed, of {cases})" in page.inner_text(".findings")


def test_with_a_holdout_only_development_cases_are_listed_or_counted_by_a_link(show, holdout_report):
    page, judge = show(holdout_report), holdout_report.judges["j"]
    held_out, development = judge.criteria["right"], judge.criteria["right"].development
    plot = page.inner_text(".plot")
    assert f"Held out, {held_out.cases} cases: κ {held_out.kappa:.3f}" in plot
    assert f"Development, {development.cases} cases: κ {development.kappa:.3f}" in plot
    assert f"Only development cases are listed. The checks count {held_out.cases} held-out" in page.inner_text(".cases")
    ids = set(re.findall(r'"id":"(h\d+)"', page.content()))
    assert ids == {each.case.id for each in judge.detail.results["right"]} and len(ids) == 200 - held_out.cases
    counts = page.eval_on_selector_all(".criterion table button", PROMISED_AND_FOUND)
    assert all(promised == found for promised, found in counts)
    assert sum(int(promised) for promised, _ in counts) == development.cases
    behind = {check: ids for (check, _), ids in cases_behind_checks(page).items()}
    assert behind["kappa"] and all(2 <= int(name[1:]) % 10 < 7 for name in behind["kappa"] | behind["slice_kappa"])
    assert len({int(name[1:]) % 2 for name in behind["slice_kappa"]}) == 1


def test_the_page_quotes_the_outputs_that_got_worse_as_text(folder, tab):
    page, problems = tab
    problems.clear()
    markup = " <img src=x><script>document.title = 'ran'</script>"
    product(folder, outputs(words=markup, no=9), outputs(yes=9))
    page.set_viewport_size({"width": 375, "height": 800})
    open_page(page, folder, "release")
    quoted = page.locator(".output").all_inner_texts()
    assert (len(quoted), problems, page.locator(".output img").count()) == (9, [], 0)
    assert all(text in quoted[0] for text in ["says yes", "says no", markup.strip()])
    assert page.evaluate("document.documentElement.scrollWidth") == 375
