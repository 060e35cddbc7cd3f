name: Stand-in for actions/checkout
description: Clones the repository that ORIGIN names
inputs:
  ref: {description: The commit, default: ""}
  fetch-depth: {description: How many commits, default: "1"}
  persist-credentials: {description: Unused, default: "true"}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        REF: ${{ inputs.ref || github.sha }}
        DEPTH: ${{ inputs.fetch-depth }}
      run: |
        git init --quiet
        git fetch --quiet --depth "$DEPTH" "$ORIGIN" "$REF"
        git checkout --quiet FETCH_HEAD
