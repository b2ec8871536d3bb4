"""Reports made by hand, with a given text in every place that a user or a model can fill."""

import json

from gate.calibration.checks import criterion_checks
from gate.calibration.findings import findings
from gate.calibration.metrics import measure_criterion
from gate.calibration.report import Calls, JudgeReport, Notice, Report, ThresholdResult, worst
from gate.calibration.results import CaseResult, Detail
from gate.cases.case import Case
from gate.cases.dataset import CalibrationSetup, Dataset
from gate.cases.labels import Labelled, Labels, Tally
from gate.config.chat_judge import ChatMethod
from gate.config.criterion import Criterion, Reading
from gate.config.judge import Judge
from gate.config.policy import Policy
from gate.config.project import Requirements
from gate.config.prompts import ChatModel
from gate.config.scale import Mark, Scale
from gate.judges.reading import parse_reply
from gate.judges.verdict import from_one_reply
from gate.llm.request import Reply


def judge_report(text="plain", criteria=1):
    """A judge with `text` wherever a user or a model can put it."""
    scale = Scale((f"{text} low", f"{text} high"))
    reading = Reading(None, "score", scale.levels, {}, "evidence", "note", (text,))
    parts = tuple(Criterion(f"{text}{number}", scale, reading, "unweighted") for number in range(criteria))
    judge = Judge(
        text,
        ChatMethod(ChatModel(text, "m", "openai", {}), {}),
        (f"m{text}",),
        {each.name: each for each in parts},
        (text,),
        text,
        None,
    )

    said = f"v{text} really said {text}"
    cells = [said, json.dumps([{"role": text, "content": said, text: [text]}, said]), f"```\n{said}\n\n{text}"]

    def verdict(level):
        quotes = (f"never {text} written", f"really said {text}")
        evidence = [{"claim": text, "quote": quote, "stance": f"s{text}"} for quote in quotes]
        reply = {"score": scale.levels[level], "evidence": evidence, "reasoning": text, "note": f"n{text}"}
        return from_one_reply(parse_reply(Reply(json.dumps(reply)), judge, parts[0], {text: said}))

    results = [
        CaseResult(
            Case(text, str(number), {text: cells[number % 3]}),
            Mark(number % 2),
            verdict(number // 2 % 2),
            verdict(number // 4),
        )
        for number in range(8)
    ]
    names = (text, f"{text}2")
    tallies = [Tally(tuple((name, each.label) for name in names)) for each in results]
    labels = Labels(
        [Labelled(each.case, each.label, tally) for each, tally in zip(results, tallies, strict=True)], names, {}
    )
    requirements = Requirements(Policy(), {}, {part.name: frozenset(["unweighted"]) for part in parts})
    by_criterion = dict.fromkeys(judge.criteria, labels)
    dataset = Dataset(by_criterion, by_criterion, None, frozenset([judge.model]), (text,), text)
    setup = CalibrationSetup(judge, dataset, requirements)
    metrics = measure_criterion(judge, parts[0], results, labels, weighting="unweighted", slices=(text,), min_kappa=0.6)
    checks = criterion_checks(setup, parts[0], [metrics])
    return JudgeReport(
        verdict=worst(check.result for check in checks),
        fingerprint="0",
        calls=Calls(),
        checks=[check.model_copy(update={"criterion": part.name}) for part in parts for check in checks],
        criteria=dict.fromkeys(judge.criteria, metrics),
        findings=findings({text: metrics}, (), text),
        model=judge.model,
        reported_models=[f"r{text}"],
        provenance=text,
        detail=Detail(judge, (text,), dict.fromkeys(judge.criteria, results)),
    )


def report_with(text):
    text = text if text.strip() else f"{text}."
    broken = JudgeReport(verdict="error", fingerprint="0", calls=Calls(), error=text, model=text)
    return Report(
        verdict="error",
        error=text,
        judges={text: judge_report(text, criteria=2), f"{text}2": broken},
        notices=[Notice(result=result, message=text) for result in ("info", "warn")],
        release=[
            ThresholdResult(judge=text, criterion=text, outputs=text, result="fail", message=text, min_pass_rate=1)
        ],
        commit="0123456789abcdef",
    )
