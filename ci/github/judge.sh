#!/usr/bin/env bash
# The action's run. Its inputs arrive as variables, so that none of them is read as shell code.
set -euo pipefail

paths=()
while read -r path; do
  [ -z "$path" ] || paths+=("$path")
done <<<"$SCENARIO_PATHS"
read -r -a options <<<"${RUN_OPTIONS//$'\n'/ }"
[ -z "$SHARD" ] || options+=(--shard "$SHARD")

# A command that is refused writes no report, and one from before must not stand in for it.
rm -f leakline-out/{report.json,report.html,report.sarif,summary.md,junit.xml}
status=0
leakline run --profile "$PROFILE" "${options[@]}" --out leakline-out -- "${paths[@]}" || status=$?

[ -n "$SHARD" ] || bash "$(dirname "$0")/verdict.sh" leakline-out
exit "$status"
