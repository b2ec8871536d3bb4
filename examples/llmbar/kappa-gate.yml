# GPT-4's recorded verdicts on LLMBar (Zeng et al., MIT licence), with and without the rules in its prompt.
version: 1
judges:
  with-rules:
    model: gpt-4
    verdicts: {better: [gpt4_vanilla_1, gpt4_vanilla_2]} # The winner in each order.
    cases: verdicts.csv
    provenance: Human labels and recorded verdicts from LLMBar (Zeng et al.).
    slices: [set]
  without-rules:
    model: gpt-4
    verdicts: {better: [gpt4_vanilla_norules_1, gpt4_vanilla_norules_2]}
    cases: verdicts.csv
    provenance: Human labels and recorded verdicts from LLMBar (Zeng et al.).
    slices: [set]
