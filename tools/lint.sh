#!/bin/bash
# Lints the named files, or all. With --format, only rewrites their layout. Run it by `make lint`.
set -euo pipefail

format=false
if [ "${1:-}" = --format ]; then
	format=true
	shift
fi
if [ $# -gt 0 ]; then
	files=("$@")
else
	mapfile -t files < <(find bpf include user tests tools .ci -type f | sort)
fi

# Runs a command on the files that match a pattern, some at a time on each CPU.
each() {
	local pattern=$1 batch=$2

	shift 2
	printf '%s\n' "${files[@]}" | { grep -E "$pattern" || true; } |
		xargs -r -d '\n' -P "$(nproc)" -n "$batch" "$@" || status=1
}

status=0
if $format; then
	each '\.(c|h|cc)$|^user/.*\.js$' 50 clang-format -i
	exit $status
fi
each '\.(c|h|cc)$|^user/.*\.js$' 50 clang-format --dry-run -Werror
each '\.(ba)?sh$|^\.ci/run$' 50 shellcheck
each '^user/.*\.js$' 1 /usr/bin/node --check
each '\.py$' 1000 /usr/bin/flake8 --max-line-length 100
each '^tools/.*\.py$' 1000 /usr/bin/mypy --strict --ignore-missing-imports --cache-dir /dev/null
# clang-tidy counts on stderr the warnings that it does not show.
# shellcheck disable=SC2016 # for the inner shell
tidy='out=$(clang-tidy --quiet "$1" -- $0 2>&1) || { echo "$out"; exit 1; }'
# By default the analyzer follows nine times as many paths, which takes a quarter of an hour.
paths='-Xclang -analyzer-config -Xclang max-nodes=25000'
each '^bpf/.*\.c$' 1 sh -c "$tidy" "$BPF_FLAGS $paths"
jdk='-isystem /usr/lib/jvm/default-java/include -isystem /usr/lib/jvm/default-java/include/linux'
each '^(user|tests|tools)/.*\.c$' 1 sh -c "$tidy" "$USER_FLAGS $jdk $paths"
exit $status
