#!/bin/bash
# demo.sh JITSNOOP FOLDER: starts a JVM with no flags, and profiles it with perf alone, if that
# is installed, and with jitsnoop. The profiles stay in FOLDER.
set -euo pipefail

tools=$(dirname "$(readlink -f "$0")")
jdk=/usr/lib/jvm/default-java
jitsnoop=$1
folder=$2
seconds=3

show() {
	echo "\$ $*"
	"$@"
}

report() {
	echo "\$ perf report -i $1"
	# The dashes are perf's empty columns for instructions per cycle.
	perf report -i "$1" --stdio -q --sort symbol |
		awk 'NF && ++n <= 8 { sub(/[ -]+$/, ""); print }'
}

if [ "$(id -u)" != 0 ]; then
	echo "the demo loads BPF programs, which needs root; run: sudo make demo" >&2
	exit 1
fi
mkdir -p "$folder"
"$jdk/bin/javac" -d "$folder" "$tools/Demo.java"

exec {output}< <(exec "$jdk/bin/java" -cp "$folder" Demo)
pid=$!
trap 'kill "$pid" 2>/dev/null; wait "$pid" || true' EXIT
if ! read -r -u "$output"; then
	echo "the JVM ended before it had warmed up" >&2
	exit 1
fi
printf '\nA JVM is running as PID %d. It has no flags, and its hot code is compiled already.\n' "$pid"

if command -v perf >/dev/null; then
	printf '\nWith perf alone, that code is bare addresses:\n\n'
	show perf record -q -F 999 -p "$pid" -o "$folder/before.data" -- sleep "$seconds"
	report "$folder/before.data"
fi

printf '\nWith jitsnoop, in the same process:\n\n'
show "$jitsnoop" profile -F 999 -p "$pid" -d "$seconds" -o "$folder/after.data" \
	--flamegraph "$folder/flames.svg"
printf '\nThe flame graph is %s.\n' "$folder/flames.svg"
