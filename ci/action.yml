name: leakline
description: Gate Cortex-M code on correctness, cycles, constant time and simulated power leakage

inputs:
  paths:
    description: Scenario files or directories, one a line
    default: scenarios
  profile:
    description: quick, pr or nightly
    default: pr
  options:
    description: Further options of `leakline run`, split at white space
    default: ""
  requirements:
    description: A pip requirements file with what the references import
    default: ""
  baseline:
    description: A cycle baseline to check against
    default: ""
  shard:
    description: I/N, to judge one part and leave the summary to the job that merges the parts
    default: ""
  artifact:
    description: The name under which the reports are uploaded; empty for no upload
    default: leakline-report
  comment:
    description: Whether to keep a comment on the pull request, which takes `pull-requests` write
    default: "false"
  token:
    description: The workflow's token, for the comment
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - name: Install leakline
      shell: bash
      env:
        REQUIREMENTS: ${{ inputs.requirements }}
      run: bash "$GITHUB_ACTION_PATH/github/install.sh"

    - name: Judge
      id: judge
      shell: bash
      env:
        SCENARIO_PATHS: ${{ inputs.paths }}
        PROFILE: ${{ inputs.profile }}
        RUN_OPTIONS: ${{ inputs.options }}
        SHARD: ${{ inputs.shard }}
        BASELINE: ${{ inputs.baseline }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
      run: bash "$GITHUB_ACTION_PATH/github/judge.sh"

    - name: Upload the reports
      if: ${{ !cancelled() && steps.judge.outcome != 'skipped' && inputs.artifact != '' }}
      uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
      with:
        name: ${{ inputs.artifact }}
        path: leakline-out
        if-no-files-found: error
        overwrite: true

    - name: Comment
      if: >-
        !cancelled() && steps.judge.outcome != 'skipped' && inputs.comment == 'true'
        && inputs.shard == '' && github.event_name == 'pull_request'
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        COMMIT: ${{ github.event.pull_request.head.sha }}
      run: |
        cd "$GITHUB_ACTION_PATH/.."
        python3 -m ci.github.comment "$RUNNER_TEMP/leakline-comment" "$COMMIT" "$GITHUB_RUN_ID"
