version: 1
policy: {min_cases: 4}
judges:
  code:
    python: judge.py:grade
    cases: cases.jsonl
    show: [answer]
    reply: {right: {levels: [no, yes]}}
  prompt:
    model: judge-1
    prompt: prompt.md
    cases: cases.jsonl
    generator: human
    reply: {right: {levels: [no, yes]}}
