# A rubric for comparing two answers. This file is never edited.
criteria:
  better:
    question: Which reply states the right fact?
    levels:
      a: {means: Only the first does., example: Eight legs against six.}
      b: {means: Only the second does., example: Six legs against eight.}
      tie: Both do, or neither does.
