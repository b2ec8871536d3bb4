from openai import AsyncOpenAI
from ragas.llms import llm_factory
from ragas.metrics.collections import Faithfulness

metric = Faithfulness(llm=llm_factory("gpt-6-luna", client=AsyncOpenAI()))


async def grade(turns, chunks, answer):
    result = await metric.ascore(turns[-1]["content"], answer, [each["text"] for each in chunks])
    return result.value
