version: 1
judges:
  grounded:
    python: judge.py:grade
    model: gpt-4.1
    watch: [requirements.txt]
    cases: ../../code/labels/chats.jsonl
    generator: unknown
    show: [chunks, answer]
    reply:
      grounded: {field: score, levels: [no, yes], note: comment}
