# Measures the judges on new replies, to catch a provider that changes a model under its name.
# It is a file of its own because GitHub disables a whole workflow with a schedule after 60 idle days.
name: Kappa Gate weekly

on:
  schedule:
    - cron: "17 6 * * 1"

permissions: {}

concurrency:
  group: kappa-gate-weekly

jobs:
  calibrate:
    name: Calibrate
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read # The judges and their labels.
      statuses: write # The verdict.
    steps:
      - name: Calibrate the judges
        id: gate
        uses: OWNER/kappa-gate@v1
        with:
          api-key: ${{ secrets.OPENAI_API_KEY }}
          base-url: ${{ vars.OPENAI_BASE_URL }} # Unset means OpenAI.

      - name: Save stored replies
        if: always() # Those of a failed or cancelled run were paid for too.
        uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/kappa-gate-cache
          key: kappa-gate-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Upload the report
        if: ${{ !cancelled() && steps.gate.outputs.report }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: kappa-gate-report
          path: |
            ${{ steps.gate.outputs.report }}
            ${{ steps.gate.outputs.html }}
          include-hidden-files: true
          overwrite: true
