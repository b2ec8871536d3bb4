version: 1
judges:
  grounded:
    python: judge.py:grade
    model: gpt-5.4-mini
    cases: ../../code/labels/chats.jsonl
    generator: unknown
    show: [turns, chunks, answer]
    reply:
      grounded: {field: score, range: [0, 1], pass_at: 0.5, note: reason}
