version: 1
judges:
  main:
    verdicts: {right: said}
    reply: {right: {levels: [no, yes]}}
    show: [question, answer]
    cases: cases.csv
    provenance: Cases, outputs and votes are model-written.
    policy: {min_cases: 10}
release:
  - {judge: main, criterion: right, outputs: new.csv, baseline: old.csv, pass_levels: [yes], min_pass_rate: 0.3}
