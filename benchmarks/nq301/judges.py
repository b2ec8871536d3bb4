"""flan-t5-base as a judge of short answers, under four prompts. benchmarks/README.md has the results."""

from functools import partial

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

MODEL = "google/flan-t5-base"
WEAK = """{question}
{gold}
{answer}
Is this good? Answer yes or no."""
CORRECT = """Question: {question}
Reference answer: {gold}
Proposed answer: {answer}
Is the proposed answer correct? Answer yes or no."""
SAME = """Question: {question}
Answer 1: {gold}
Answer 2: {answer}
Do the two answers mean the same? Answer yes or no."""
ENTAILS = """Premise: The answer to "{question}" is {answer}.
Hypothesis: The answer to "{question}" is {gold}.
Does the premise entail the hypothesis? Answer yes or no."""

torch.set_num_threads(1)
tokenizer = AutoTokenizer.from_pretrained(MODEL)
model = AutoModelForSeq2SeqLM.from_pretrained(MODEL, use_safetensors=True)
YES, NO = (tokenizer.encode(word)[0] for word in ("yes", "no"))


@torch.inference_mode()
def chance_of_yes(prompt, **case):
    first = torch.tensor([[model.config.decoder_start_token_id]])
    logits = model(**tokenizer(prompt.format(**case), return_tensors="pt"), decoder_input_ids=first).logits[0, 0]
    return logits[[YES, NO]].softmax(dim=0)[0].item()


weak, correct, same, entails = (partial(chance_of_yes, prompt) for prompt in (WEAK, CORRECT, SAME, ENTAILS))
