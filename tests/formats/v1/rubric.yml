# Version 1 of the rubric, with every key. This file is never edited.
criteria:
  correct:
    question: Does the answer state the right fact?
    quote_from: [answer]
    levels:
      no:
        means: It states a wrong fact, or none.
        example: A spider has six legs.
      yes:
        means: It states the right fact.
        example: A spider has eight legs.
  clarity:
    question: How easy is the answer to follow?
    kappa: quadratic
    levels:
      1:
        means: It cannot be followed.
        example: Legs, the of eight, has.
      2:
        means: >-
          It can be followed
          on a second reading.
        example: Eight is the count that the legs of a spider come to.
      3:
        means: It is plain at once.
        example: "Spiders: eight legs."
