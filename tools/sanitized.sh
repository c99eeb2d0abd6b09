#!/bin/bash
# Usage: tools/sanitized.sh address|thread COMMAND...
# Runs tests on that build of `make sanitize`. It fails if a sanitizer reports anything, in whichever process.
set -euo pipefail
build=$(realpath "$(dirname "$0")/../build/$1")
reports=$build/reports
rm -rf "$reports"
mkdir "$reports"

# Tests expect a status of 1 from warpgrind, and signals from their programs, which also leak.
options="log_path='$reports/log':exitcode=99:handle_segv=0:handle_sigbus=0:allocator_may_return_null=1"
export ASAN_OPTIONS=$options:detect_leaks=0 UBSAN_OPTIONS=$options:print_stacktrace=1
export TSAN_OPTIONS="$options:suppressions='$(realpath "$(dirname "$0")")/thread_sanitizer.supp'"
export WARPGRIND=$build/bin/warpgrind

# The sanitizers' fixed memory maps do not allow for as much address randomisation as new kernels have.
status=0
setarch --addr-no-randomize "${@:2}" || status=$?
for report in "$reports"/*; do
  [ -e "$report" ] && cat "$report" && status=1
done
exit $status
