version: 1
judges:
  grounded:
    python: judge.py:grade
    model: gpt-5.4-mini
    cases: ../../code/labels/chats.jsonl
    generator: unknown
    show: [chunks, answer]
    reply:
      grounded: {field: score, levels: [no, yes], note: comment}
