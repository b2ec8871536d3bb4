# The same judge on six of its cases. It agrees on all six, and is still refused.
version: 1
judges:
  rag:
    model: example-judge
    system: app/judge.py:GROUNDEDNESS_SYSTEM
    rubric: rubrics/rag.yml
    cases: labels/six.csv
    provenance: Cases, labels and replies are model-written. They show the mechanism only.
    show: [question, source, answer]
    generator: unknown
