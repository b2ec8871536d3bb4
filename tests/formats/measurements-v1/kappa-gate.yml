judges:
  facts:
    cases: cases.jsonl
    generator: human
    model: judge-1
    prompt: prompt.md
    reply:
      right:
        levels:
        - 'no'
        - 'yes'
        pattern: 'Verdict: (\w+)'
policy:
  min_cases: 10
version: 1
