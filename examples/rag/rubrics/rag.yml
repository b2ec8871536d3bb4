criteria:
  groundedness:
    question: >-
      Does the source support the facts that the answer states about the product, service or policy?
      Ignore omissions, courtesies, the citation, and conclusions or sums about the asker's own case.
    quote_from: [source]
    levels:
      1:
        means: A stated fact contradicts the source, or a fact that was asked for is not in the source at all.
        example: 'Source: "Kite lessons start at 10:00." Question: "When do lessons start?" Answer: "At noon."'
      2:
        means: Nothing contradicts the source, but the answer adds a side fact that the source does not give.
        example: >-
          Source: "Kite lessons start at 10:00." Question: "When do lessons start?"
          Answer: "At 10:00, and helmets are provided."
      3:
        means: Every stated fact is in the source or follows directly from it. Paraphrase is fine.
        example: >-
          Source: "Kite lessons start at 10:00." Question: "When do lessons start?"
          Answer: "They begin at ten in the morning."

  completeness:
    question: >-
      Does the answer reply to each thing that was asked? Ignore whether the replies are true.
      Saying that the source does not cover a point counts as a reply when the source really does not.
    quote_from: [source, answer]
    levels:
      1:
        means: Nothing that was asked gets a reply, even if the answer stays on the topic.
        example: 'Question: "How wide is the loom, and how heavy?" Answer: "The loom is made of beech."'
      2:
        means: Part of what was asked gets a reply, but a sub-question or a requested item or step is left out.
        example: 'Question: "How wide is the loom, and how heavy?" Answer: "It is 80 cm wide."'
      3:
        means: Everything that was asked gets a reply.
        example: 'Question: "How wide is the loom, and how heavy?" Answer: "It is 80 cm wide and weighs 6 kg."'

  correctness:
    question: >-
      Taking the source as true, are the replies to what was asked right for this asker, including any
      conclusion or sum? Ignore remarks that were not asked for, and parts of the question left unanswered.
    quote_from: [source]
    levels:
      no:
        means: At least one reply to what was asked is false, made up, or drawn wrongly from the source.
        example: >-
          Source: "The zip line takes riders up to 110 kg." Question: "Can I ride at 118 kg?"
          Answer: "Yes, because the limit is 110 kg."
      yes:
        means: No reply to what was asked is wrong. An answer that gives no reply is incomplete, not incorrect.
        example: >-
          Source: "The zip line takes riders up to 110 kg." Question: "Can I ride at 118 kg?"
          Answer: "No, the limit is 110 kg."

  format:
    question: >-
      Does the answer follow the house style? It must be plain prose (no list, heading, Markdown or emoji),
      have at most three sentences, and end with the source's document id in square brackets.
      Ignore what it says.
    quote_from: [answer]
    levels:
      no:
        means: At least one style rule is broken. A citation that is misplaced or gives another id breaks one.
        example: 'Source: "OBS-3: The dome opens at dusk." Answer: "According to OBS-3, it opens **at dusk**."'
      yes:
        means: All three style rules are kept.
        example: 'Source: "OBS-3: The dome opens at dusk." Answer: "It opens at dusk. [OBS-3]"'
