version: 1
judges:
  grounded:
    python: evals/judge.py:grade
    watch: [evals/stop_words.txt] # evals/support.py needs no entry, because the judge imports it.
    model: none # Name the model that your judge calls, so that self-judging is caught.
    cases: labels/chats.jsonl
    provenance: Cases are model-written and model-labelled. They show the mechanism only.
    show: [turns, chunks, answer]
    generator: unknown # The model that wrote the answers.
    reply:
      grounded: {field: support, range: [0, 1], pass_at: 0.6, evidence: quotes}
release:
  - judge: grounded
    criterion: grounded
    outputs: outputs/friendly.jsonl
    baseline: outputs/plain.jsonl # Without this line, a pull request compares `outputs` with the base's.
    pass_levels: [pass]
