# The jobs of the gate, for a team's workflows to call. docs/github.md describes them.
#
# In a copy, write OWNER/kappa-gate@v1 for `$/container`, and OWNER/kappa-gate/run-code@v1 for `$/run-code`.
# GitHub Enterprise Server needs a copy, and these changes:
# - Use version 3 of the artifact actions, and download each artifact by `name`.
# - Put Python 3.13 in the runner's tool cache, if the runner cannot reach github.com.
# - Use runner 2.331 or later. An earlier one may not mount RUNNER_TEMP in the container.
# - In the ruleset, set `integration_id` to the id that GitHub Actions has on your server.
name: Kappa Gate jobs

on:
  workflow_call:
    inputs:
      config:
        description: The config file, from the repository's root. Several paths or globs give one comment and one status.
        type: string
        default: kappa-gate.yml
      mode:
        description: "`check` calibrates judges. `release` measures your product's outputs."
        type: string
        default: check
      setup:
        description: Shell commands that install what a code judge needs. They run only when it must be measured.
        type: string
      python-version:
        description: The Python for `setup` and code judges. By default, that of `.python-version`, or else 3.13.
        type: string
      variables:
        description: Variables that are not secret, as `NAME=value` lines.
        type: string
      runner:
        description: The label of a Linux runner that has Docker.
        type: string
        default: ubuntu-latest
      timeout-minutes:
        description: How long each job may take.
        type: number
        default: 60
      shards:
        description: The number of jobs that share the calls of prompt and rubric judges.
        type: number
        default: 1
      concurrency:
        description: The most cases that a code judge is given at once.
        type: string
      fail-fast:
        description: Stops calling a judge once it can no longer pass.
        type: boolean
        default: false
      source:
        description: "`workspace` reads a checkout, for files in Git LFS or of over 100 MB."
        type: string
        default: api
    secrets:
      ANTHROPIC_API_KEY: {required: false}
      AWS_ACCESS_KEY_ID: {required: false}
      AWS_SECRET_ACCESS_KEY: {required: false}
      AZURE_OPENAI_API_KEY: {required: false}
      DEEPSEEK_API_KEY: {required: false}
      GEMINI_API_KEY: {required: false}
      GOOGLE_API_KEY: {required: false}
      GROQ_API_KEY: {required: false}
      MISTRAL_API_KEY: {required: false}
      OPENAI_API_KEY: {required: false}
      OPENROUTER_API_KEY: {required: false}
      TOGETHER_API_KEY: {required: false}
      VARIABLES:
        description: Any other secret variables, as `NAME=value` lines.
        required: false
    outputs:
      verdict:
        description: "`pass`, `fail` or `error`; `pending` while a fork waits for `/calibrate`; `skipped` where nothing is decided."
        value: ${{ jobs.decide.outputs.verdict || jobs.calibrate.outputs.verdict }}

permissions: {}

jobs:
  # This job gives the verdict by itself, unless a team's code must run or the calls are to be shared out.
  # It also answers for forks, with their key and a token that may write. So it never runs a repository's code.
  calibrate:
    name: Calibrate
    # This only saves runner time. The Action asks GitHub what a commenter may do.
    if: >-
      (github.event.action != 'edited' || github.event.changes.base) &&
      (github.event_name != 'issue_comment' ||
      (github.event.issue.pull_request && contains(github.event.comment.body, '/calibrate'))) &&
      (github.event_name != 'workflow_run' || (github.event.workflow_run.conclusion != 'skipped' && (
      github.event.workflow_run.conclusion != 'success' ||
      github.event.workflow_run.head_repository.full_name != github.repository ||
      github.event.workflow_run.actor.login == 'dependabot[bot]')))
    runs-on: ${{ inputs.runner }}
    timeout-minutes: ${{ inputs.timeout-minutes }}
    permissions:
      contents: read # The judges and their labels.
      pull-requests: write # The comment.
      statuses: write # The verdict.
    outputs: # Not the commit itself: GitHub drops an output that holds a secret, even a dummy key such as 1.
      verdict: ${{ steps.gate.outputs.verdict }}
      has-code: ${{ steps.gate.outputs.code-commit != '' }}
      is-deferred: ${{ steps.gate.outputs.code-commit != '' || steps.gate.outputs.shards != '' }}
      shards: ${{ steps.gate.outputs.shards }}
    steps:
      - &set-variables
        name: Set the variables
        shell: bash
        env:
          PLAIN: |
            OPENAI_BASE_URL=${{ vars.OPENAI_BASE_URL }}
            ${{ inputs.variables }}
          SECRET: |
            ANTHROPIC_API_KEY=${{ secrets.ANTHROPIC_API_KEY }}
            AWS_ACCESS_KEY_ID=${{ secrets.AWS_ACCESS_KEY_ID }}
            AWS_SECRET_ACCESS_KEY=${{ secrets.AWS_SECRET_ACCESS_KEY }}
            AZURE_OPENAI_API_KEY=${{ secrets.AZURE_OPENAI_API_KEY }}
            DEEPSEEK_API_KEY=${{ secrets.DEEPSEEK_API_KEY }}
            GEMINI_API_KEY=${{ secrets.GEMINI_API_KEY }}
            GOOGLE_API_KEY=${{ secrets.GOOGLE_API_KEY }}
            GROQ_API_KEY=${{ secrets.GROQ_API_KEY }}
            MISTRAL_API_KEY=${{ secrets.MISTRAL_API_KEY }}
            OPENAI_API_KEY=${{ secrets.OPENAI_API_KEY }}
            OPENROUTER_API_KEY=${{ secrets.OPENROUTER_API_KEY }}
            TOGETHER_API_KEY=${{ secrets.TOGETHER_API_KEY }}
            ${{ secrets.VARIABLES }}
        run: |
          assignment='^(export +)?([A-Za-z_][A-Za-z0-9_]*) *= *(.*)$'
          in_quotes="^(\"(.*)\"|'(.*)')\$"
          for kind in PLAIN SECRET; do
            while read -r line; do
              if [[ -z $line || $line == '#'* ]]; then continue; fi
              if [[ ! $line =~ $assignment ]]; then
                echo "::error::A line of \`variables\` or of a secret is not NAME=value. A value may have one line only."
                exit 1
              fi
              name=${BASH_REMATCH[2]}
              value=${BASH_REMATCH[3]}
              if [[ $value =~ $in_quotes ]]; then value=${BASH_REMATCH[2]}${BASH_REMATCH[3]}; fi
              # A secret that was not passed must stay unset, since many libraries take an empty one for a value.
              if [[ -z $value ]]; then continue; fi
              echo "$name=$value" >>"$GITHUB_ENV"
              # Masking a value such as 1 would garble the log, and make GitHub drop the job's outputs.
              if [[ $kind == SECRET && ${#value} -ge 8 ]]; then
                echo "::add-mask::${value//%/%25}"
                # By this name, Kappa Gate knows to keep it out of the comment too.
                echo "KAPPA_GATE_SECRET_$name=$value" >>"$GITHUB_ENV"
              fi
            done <<<"${!kind//$'\r'/}"
          done

      - &check-out-data
        name: Check out large files
        # On these two events a checkout is not the pull request, so the Action reads through the API.
        if: inputs.source == 'workspace' && github.event_name != 'workflow_run' && github.event_name != 'issue_comment'
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          lfs: true
          persist-credentials: false

      - &restore-replies
        name: Restore stored replies
        # The weekly run and a release rest on what the judge says today.
        if: >-
          github.event_name != 'schedule' &&
          (inputs.mode != 'release' || github.event.pull_request || github.event.issue || github.event.workflow_run)
        uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/kappa-gate-cache
          key: kappa-${{ inputs.mode == 'release' && 'release' || 'gate' }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: |
            kappa-${{ inputs.mode == 'release' && 'release' || 'gate' }}-
            kappa-gate-

      - name: Measure, or plan the later jobs
        id: gate
        uses: $/container
        with:
          plan: auto
          shards: ${{ inputs.shards }}
          config: ${{ inputs.config }}
          mode: ${{ inputs.mode }}
          source: ${{ inputs.source }}
          fail-fast: ${{ inputs.fail-fast }}

      - &save-replies
        name: Save stored replies
        # Those of a failed or cancelled run were paid for too. Replies on a release's outputs stay with their pull
        # request, and GitHub lets the events for forks only read the cache.
        if: >-
          always() && (steps.gate.outputs.new-replies == 'true' || env.KAPPA_GATE_JOB == 'decide') &&
          (inputs.mode != 'release' || github.event_name == 'pull_request') &&
          github.event_name != 'workflow_run' && github.event_name != 'issue_comment'
        uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/kappa-gate-cache
          key: kappa-${{ inputs.mode == 'release' && 'release' || 'gate' }}-${{ github.run_id }}-${{ github.run_attempt }}

      - &upload-report
        name: Upload the report
        if: ${{ !cancelled() && steps.gate.outputs.report }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: kappa-gate-${{ inputs.mode == 'release' && 'release-' || '' }}report
          path: |
            ${{ steps.gate.outputs.report }}
            ${{ steps.gate.outputs.html }}
          include-hidden-files: true
          overwrite: true

  code:
    name: Run the code judges
    needs: calibrate
    if: needs.calibrate.outputs.has-code == 'true'
    runs-on: ${{ inputs.runner }}
    timeout-minutes: ${{ inputs.timeout-minutes }}
    permissions: # It runs the repository's code with the model's key, so it may write nothing.
      contents: read # The judges and their labels.
      pull-requests: read # Which commits to compare.
    env:
      KAPPA_GATE_JOB: code
    outputs:
      commit: "true" # `code-job` only asks whether there was one.
      error: ${{ steps.run.outputs.error }}
    steps:
      - *set-variables

      - name: Check out the commit that is measured
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ inputs.source != 'workspace' && github.event.pull_request.head.sha || github.sha }}
          lfs: ${{ inputs.source == 'workspace' }}
          persist-credentials: false

      - name: Set up Python
        uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with: # With no version, it reads `.python-version`.
          python-version: ${{ inputs.python-version || (!hashFiles('.python-version') && '3.13') || '' }}

      - name: Run `setup`
        if: inputs.setup
        shell: bash
        env:
          SETUP: ${{ inputs.setup }}
        run: |
          # GitHub's runners come without uv.
          if [[ $SETUP =~ (^|[^[:alnum:]])uvx?\  ]] && ! command -v uv; then python3 -m pip install --quiet uv; fi
          bash -eo pipefail -c "$SETUP"

      - *restore-replies

      - name: Run the code judges
        id: run
        uses: $/run-code
        with:
          config: ${{ inputs.config }}
          mode: ${{ inputs.mode }}
          source: ${{ inputs.source }}
          concurrency: ${{ inputs.concurrency }}

      - &hand-on-replies
        name: Hand on the replies
        if: always()
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: kappa-gate-${{ inputs.mode }}-replies-${{ env.KAPPA_GATE_JOB }}
          path: ${{ runner.temp }}/kappa-gate-cache
          if-no-files-found: ignore
          include-hidden-files: true
          overwrite: true
          retention-days: 7

  shards:
    name: Make a part of the calls
    needs: calibrate
    if: needs.calibrate.outputs.shards
    runs-on: ${{ inputs.runner }}
    timeout-minutes: ${{ inputs.timeout-minutes }}
    permissions:
      contents: read # The judges and their labels.
      pull-requests: read # Which commits to compare.
    env:
      KAPPA_GATE_JOB: shard-${{ strategy.job-index }}
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(needs.calibrate.outputs.shards) }}
    steps:
      - *set-variables
      - *check-out-data
      - *restore-replies
      - name: Make this shard's calls
        uses: $/container
        with:
          shard: ${{ matrix.shard }}
          config: ${{ inputs.config }}
          source: ${{ inputs.source }}
      - *hand-on-replies

  decide:
    name: Decide
    needs: [calibrate, code, shards]
    # After a cancelled job it still saves the replies and sets `error`. With `always()`, it could not be cancelled itself.
    if: >-
      needs.calibrate.outputs.is-deferred == 'true' &&
      (!cancelled() || needs.code.result == 'cancelled' || needs.shards.result == 'cancelled')
    runs-on: ${{ inputs.runner }}
    timeout-minutes: ${{ inputs.timeout-minutes }}
    permissions:
      contents: read # The judges and their labels.
      pull-requests: write # The comment.
      statuses: write # The verdict.
    env:
      KAPPA_GATE_JOB: decide
    outputs:
      verdict: ${{ steps.gate.outputs.verdict }}
    steps:
      - *set-variables
      - *check-out-data
      - *restore-replies

      - name: Take the replies
        continue-on-error: true # The Action makes the calls that a shard left, and reports a code judge's missing results.
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: kappa-gate-${{ inputs.mode }}-replies-*
          path: ${{ runner.temp }}/kappa-gate-cache
          merge-multiple: true

      - name: Give the verdict
        id: gate
        uses: $/container
        with:
          # After cancelled shards, this makes it an error, so that their calls are not made here.
          code-job: >-
            ${{ needs.shards.result == 'cancelled' && toJSON(needs.shards) ||
            needs.calibrate.outputs.has-code == 'true' && toJSON(needs.code) || '' }}
          fresh: false
          config: ${{ inputs.config }}
          mode: ${{ inputs.mode }}
          source: ${{ inputs.source }}
          fail-fast: ${{ inputs.fail-fast }}

      - *save-replies
      - *upload-report
