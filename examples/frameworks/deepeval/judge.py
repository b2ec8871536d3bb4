from deepeval.metrics import GEval
from deepeval.test_case import LLMTestCase, SingleTurnParams


async def grade(turns, chunks, answer):
    shown = [SingleTurnParams.ACTUAL_OUTPUT, SingleTurnParams.CONTEXT]
    metric = GEval("Grounded", shown, criteria="The context supports every claim in the output.", model="gpt-5.4-mini")
    case = LLMTestCase(input=turns[-1]["content"], actual_output=answer, context=[each["text"] for each in chunks])
    return {"score": await metric.a_measure(case), "reason": metric.reason}
