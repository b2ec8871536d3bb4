from openevals.llm import create_async_llm_as_judge
from openevals.prompts import RAG_GROUNDEDNESS_PROMPT

evaluator = create_async_llm_as_judge(prompt=RAG_GROUNDEDNESS_PROMPT, model="openai:gpt-5.4-mini")


async def grade(chunks, answer):
    return await evaluator(context=chunks, outputs=answer)
