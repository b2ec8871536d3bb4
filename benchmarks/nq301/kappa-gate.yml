# cases.csv is not here: `python draw_cases.py NQ301.csv` writes it.
version: 1
judges:
  weak: &judge
    python: judges.py:weak
    model: google/flan-t5-base
    cases: cases.csv
    show: [question, gold, answer]
    generator: unknown
    holdout: 0.5
    group: question
    reply:
      correct: {range: [0, 1], pass_at: 0.5}
  correct: {<<: *judge, python: "judges.py:correct"}
  same: {<<: *judge, python: "judges.py:same"}
  entails: {<<: *judge, python: "judges.py:entails"}
