# Six judges' recorded verdicts on LLMBar (Zeng et al., MIT licence), for `kappa-gate compare` to rank.
version: 1
judges:
  without-rules:
    model: gpt-4
    verdicts: {better: [gpt4_vanilla_norules_1, gpt4_vanilla_norules_2]}
    cases: verdicts.csv
    provenance: Human labels and recorded verdicts from LLMBar (Zeng et al.).
  with-rules:
    model: gpt-4
    verdicts: {better: [gpt4_vanilla_1, gpt4_vanilla_2]}
    cases: verdicts.csv
    provenance: Human labels and recorded verdicts from LLMBar (Zeng et al.).
  chain-of-thought:
    model: gpt-4
    verdicts: {better: [gpt4_cot_1, gpt4_cot_2]}
    cases: verdicts.csv
    provenance: Human labels and recorded verdicts from LLMBar (Zeng et al.).
  metrics-reference:
    model: gpt-4
    verdicts: {better: [gpt4_metrics_reference_1, gpt4_metrics_reference_2]}
    cases: verdicts.csv
    provenance: Human labels and recorded verdicts from LLMBar (Zeng et al.).
  swap-chain-of-thought:
    model: gpt-4
    verdicts: {better: [gpt4_swap_cot_1, gpt4_swap_cot_2]}
    cases: verdicts.csv
    provenance: Human labels and recorded verdicts from LLMBar (Zeng et al.).
  palm2-with-rules:
    model: palm-2
    verdicts: {better: [palm2_vanilla_1, palm2_vanilla_2]}
    cases: verdicts.csv
    provenance: Human labels and recorded verdicts from LLMBar (Zeng et al.).
