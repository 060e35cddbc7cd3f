name: Stand-in for actions/download-artifact
description: Copies from below ARTIFACTS
inputs:
  name: {description: One artifact, default: ""}
  pattern: {description: Several into a directory each, default: ""}
  path: {description: Where to}
  run-id: {description: Another run, default: ""}
  github-token: {description: Needed for another run, default: ""}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        NAME: ${{ inputs.name }}
        PATTERN: ${{ inputs.pattern }}
        TARGET: ${{ inputs.path }}
        RUN: ${{ inputs.github-token && inputs.run-id || github.run_id }}
      run: |
        shopt -s nullglob
        mkdir -p "$TARGET"
        [ -z "$NAME" ] || cp -r "$ARTIFACTS/$RUN/$NAME/." "$TARGET"
        [ -z "$PATTERN" ] || for found in "$ARTIFACTS/$RUN"/$PATTERN; do cp -r "$found" "$TARGET"; done
