"""For each reason why a reply is unreadable: what to call it, and what to do about it. Also why a quote fails."""

CAUSES = {
    "cut_off": ("cut off at the token limit", "Raise `max_tokens` or `max_completion_tokens` under `params`."),
    "empty": ("empty", "Raise the token limit under `params`: a reasoning model can spend it all on thinking."),
    "refusal": ("refused", "Tell the judge in its prompt that it reviews this content, or use another model."),
    "content_filter": ("stopped by a content filter", "Relax the deployment's content filter, or use another model."),
    "context_length": ("too long for the model", "Shorten those cases, or use a model with a longer context."),
    "no_verdict": ("with no verdict", "Make the prompt ask for the form that `reply` reads, or fix `reply`."),
    "off_scale": ("off the scale", "List the allowed levels in the prompt, or map other spellings under `values`."),
    "not_applicable": (
        "that call a labelled case not applicable",
        "Say in the prompt when the criterion applies. Where it does not, correct the label.",
    ),
    "blank": ("left blank", "Fill in the missing verdicts, or run the judge on those cases."),
    "raised": ("on which the judge's code raised an exception", "Fix the code, or catch it and return a verdict."),
    "no_result": ("for which the judge returned None", "Return a verdict for every case."),
    "echo": ("with a verdict copied from the case", "Ask for the verdict alone on the last line, or in JSON."),
    "rejected": (
        "rejected by the endpoint",
        "Read the endpoint's words in the samples, and fix or remove those cases.",
    ),
    "reasoning_only": (
        "with reasoning but no answer",
        "Ask for the verdict after the reasoning, and check the server's reasoning parser and chat template.",
    ),
    "several_tool_calls": (
        "with several different tool calls",
        "Set `parallel_tool_calls: false` or `tool_choice` under `params`.",
    ),
    "ambiguous": (
        "with more than one possible verdict",
        "Ask for one verdict after a marker such as `Verdict:`, and read it with `after` or `between`.",
    ),
    "negated": (
        "with a word beside the verdict that may negate it",
        "Ask for the level alone after a marker. Or add harmless words to `pattern`, or map a phrase under `values`.",
    ),
    "wrong_denominator": (
        "scored out of another number than the top of the scale",
        "State the same scale in the prompt and under `reply`.",
    ),
    "partial_match": (
        "in which `pattern` caught only part of a number or word",
        "Use `after` or `between`, or make the pattern's group catch the whole verdict.",
    ),
    "slow_pattern": ("on which `pattern` took over a second", "Use `after` or `between`, or simplify the pattern."),
    "bad_json": ("with malformed JSON", "Turn on the endpoint's JSON mode or a schema with `response_format`."),
    "missing_field": (
        "whose last JSON value has nothing at `field`",
        "Spell `field` as the reply spells the key, with dots for nested keys, and ask for one JSON object.",
    ),
    "needs_field": ("in JSON, with no `field` to read", "Add `field` under `reply`, with the path of the verdict."),
}

QUOTE_FAULTS = {
    "not_in_case": "not found in the case",
    "too_short": "too short to be evidence",
    "other_column": "from a column outside quote_from",
    "no_quote_key": "has no key named quote, so give evidence the full path of the text",
}
