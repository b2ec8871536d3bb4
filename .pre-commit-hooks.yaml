- id: kappa-gate-lint
  name: kappa-gate lint
  description: Check judges, rubrics and labels, with no model call.
  entry: kappa-gate lint
  language: python
  # A prompt or a labels file can have any name, so no pattern could pick them out.
  always_run: true
  pass_filenames: false
