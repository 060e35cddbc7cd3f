# A fork's run cannot write a comment, so this one does it for every pull request. It runs only the
# default branch's code, and treats the gate's artifact as text.
name: comment

on:
  workflow_run: # zizmor: ignore[dangerous-triggers]
    workflows: [gate]
    types: [completed]

permissions: {}

concurrency:
  # One at a time, or two could each find no comment and write one.
  group: comment-${{ github.event.workflow_run.event }}-${{ github.event.workflow_run.head_sha }}

jobs:
  comment:
    name: comment
    if: >-
      github.event.workflow_run.event == 'pull_request'
      && contains(fromJSON('["success", "failure"]'), github.event.workflow_run.conclusion)
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      contents: read
      actions: read # to download the gate's artifact
      pull-requests: write # to comment
    steps:
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          persist-credentials: false
      - uses: actions/download-artifact@d3f86a106a0bac45b974a628896c90dbdf5c8093 # v4.3.0
        with:
          name: leakline-comment
          path: ${{ runner.temp }}/leakline-comment
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - name: Comment
        env:
          GITHUB_TOKEN: ${{ github.token }}
          COMMIT: ${{ github.event.workflow_run.head_sha }}
          RUN: ${{ github.event.workflow_run.id }}
        run: python3 -m ci.github.comment "$RUNNER_TEMP/leakline-comment" "$COMMIT" "$RUN"
