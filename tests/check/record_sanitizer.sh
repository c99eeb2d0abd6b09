#!/bin/bash
# Usage: record_sanitizer.sh BUGS LOGS [CASE...] > compute_sanitizer.tsv
# On a machine with a GPU, runs each case of the compiled bugs.cu under compute-sanitizer's four tools, keeps their
# output in the folder LOGS, and prints what each said: found, clean, or timeout. Leave out the deadlocks, which
# would hold up the card for the others.
export bugs=$1 logs=$2
verdict() {
  local options=()
  [ "$1 $2" = "leak memcheck" ] && options=(--leak-check full)
  timeout -s KILL 20 compute-sanitizer --tool "$2" --print-limit 2 "${options[@]}" "$bugs" "$1" >"$logs/$1.$2" 2>&1
  if grep -q 'SUMMARY: 0 ' "$logs/$1.$2"; then
    echo clean
  elif grep -q 'SUMMARY' "$logs/$1.$2"; then
    echo found
  else
    echo timeout
  fi
}
row() {
  local text=$1 tool
  for tool in memcheck initcheck racecheck synccheck; do text+=$'\t'$(verdict "$1" $tool); done
  echo "$text"
}
export -f verdict row
printf 'case\tmemcheck\tinitcheck\tracecheck\tsynccheck\n'
if [ $# -gt 2 ]; then printf '%s\n' "${@:3}"; else "$bugs"; fi | xargs -P 12 -I CASE bash -c 'row CASE' | sort
