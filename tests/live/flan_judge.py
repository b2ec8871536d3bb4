"""A real model as a code judge: flan-t5-base says whether a short answer is correct."""

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

MODEL = "google/flan-t5-base"
PROMPT = """Question: {question}
Correct answer: {gold}
Candidate answer: {answer}

Does the candidate answer mean the same as the correct answer? Answer yes or no."""

# One thread, because several that share a core with other work are far slower.
torch.set_num_threads(1)
tokenizer = AutoTokenizer.from_pretrained(MODEL)
model = AutoModelForSeq2SeqLM.from_pretrained(MODEL, use_safetensors=True)
YES, NO = (tokenizer.encode(word)[0] for word in ("yes", "no"))


@torch.inference_mode()
def grade(question, gold, answer):
    """The probability that the reply starts with yes, given that it starts with yes or no."""
    prompt = tokenizer(PROMPT.format(question=question, gold=gold, answer=answer), return_tensors="pt")
    start = torch.tensor([[model.config.decoder_start_token_id]])
    logits = model(**prompt, decoder_input_ids=start).logits[0, 0]
    return logits[[YES, NO]].softmax(dim=0)[0].item()
