version: 1
judges:
  main:
    verdicts: {grounded: said}
    reply: {grounded: {levels: [no, yes]}}
    show: [answer]
    cases: cases.jsonl
