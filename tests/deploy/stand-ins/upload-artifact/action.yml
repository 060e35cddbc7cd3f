name: Stand-in for actions/upload-artifact
description: Copies a directory below ARTIFACTS, but silently loses the one that LOSE names
inputs:
  name: {description: The artifact}
  path: {description: A directory}
  if-no-files-found: {description: Always an error, default: warn}
  overwrite: {description: Never needed within one attempt, default: "false"}
  retention-days: {description: Unused, default: ""}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        NAME: ${{ inputs.name }}
        SOURCE: ${{ inputs.path }}
      run: |
        [ "$NAME" != "${LOSE:-}" ] || exit 0
        mkdir "$ARTIFACTS/$GITHUB_RUN_ID/$NAME"
        cp -r "$SOURCE"/* "$ARTIFACTS/$GITHUB_RUN_ID/$NAME"
