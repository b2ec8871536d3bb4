"""For each reason why a reply is unreadable: what to call it, and what to do about it."""

CAUSES = {
    "cut_off": ("cut off at the token limit", "Raise `max_tokens` or `max_completion_tokens` under `params`."),
    "empty": ("empty", "Raise the token limit under `params`: a reasoning model can spend it all on thinking."),
    "refusal": ("refused", "Tell the judge in its prompt that it reviews this content, or use another model."),
    "content_filter": ("stopped by a content filter", "Relax the deployment's content filter, or use another model."),
    "context_length": ("too long for the model", "Shorten those cases, or use a model with a longer context."),
    "no_verdict": ("with no verdict", "Make the prompt ask for the form that `reply` reads, or fix `reply`."),
    "off_scale": ("off the scale", "List the allowed levels in the prompt, or map other spellings under `values`."),
    "blank": ("left blank", "Fill in the missing verdicts, or run the judge on those cases."),
    "raised": ("on which the judge's code raised an exception", "Fix the code, or catch it and return a verdict."),
    "no_result": ("for which the judge returned None", "Return a verdict for every case."),
    "echo": ("with a verdict copied from the case", "Ask for the verdict alone on the last line, or in JSON."),
}
