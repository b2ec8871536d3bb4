# Measures the outputs under `release` in the config. A pull request's are compared with its base's.
# Give the job that ships `needs: decide`.
name: Kappa Gate release

on:
  pull_request:
    types: [opened, synchronize, reopened, edited] # `edited` covers a change of base branch.
  merge_group:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions: {}

concurrency: # The last part keeps an edit to the title, which runs no job, from replacing a run that waits.
  group: >-
    kappa-gate-release-${{ github.ref }}-${{
    github.event.action == 'edited' && !github.event.changes.base }}

# Only a pull request reuses stored replies: a release rests on what the judge says today.
jobs:
  decide:
    name: Decide the release
    if: github.event.action != 'edited' || github.event.changes.base
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read # The judges and their labels.
      pull-requests: write # The comment.
      statuses: write # The verdict.
    steps:
      - name: Restore stored replies
        if: github.event_name == 'pull_request'
        uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/kappa-gate-cache
          key: kappa-release-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: |
            kappa-release-
            kappa-gate-

      - name: Score the candidate
        id: gate
        uses: OWNER/kappa-gate@v1
        with:
          api-key: ${{ secrets.OPENAI_API_KEY }}
          base-url: ${{ vars.OPENAI_BASE_URL }} # Unset means OpenAI.
          mode: release

      - name: Save stored replies
        if: always() && github.event_name == 'pull_request' # Those of a failed or cancelled run were paid for too.
        uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/kappa-gate-cache
          key: kappa-release-${{ github.run_id }}-${{ github.run_attempt }}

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
