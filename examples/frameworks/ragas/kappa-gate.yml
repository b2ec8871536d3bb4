version: 1
judges:
  grounded:
    python: judge.py:grade
    model: gpt-6-luna
    cases: ../../code/labels/chats.jsonl
    generator: unknown
    show: [turns, chunks, answer]
    reply:
      grounded: {range: [0, 1], pass_at: 0.8}
