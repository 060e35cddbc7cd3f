name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: nightly-${{ github.ref }}

jobs:
  judge:
    name: judge
    uses: ./.github/workflows/judge.yml
    permissions:
      contents: read
      actions: read # judge.yml asks for it
    with:
      commit: ${{ github.sha }}
      profile: nightly

  nightly:
    name: nightly
    needs: judge
    if: always()
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          persist-credentials: false
      - name: Install leakline
        run: bash ci/github/install.sh --reports-only
      - name: Download the report
        continue-on-error: true # the verdict fails without it, and says so
        uses: actions/download-artifact@d3f86a106a0bac45b974a628896c90dbdf5c8093 # v4.3.0
        with:
          name: leakline-report
          path: ${{ runner.temp }}/report
      - name: Verdict
        env:
          JOBS_RESULT: ${{ needs.judge.result }}
          BASELINE: ci/cycle-baseline.json
        run: bash ci/github/verdict.sh "$RUNNER_TEMP/report"
