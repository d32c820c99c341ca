#!/bin/sh
# drive.sh WARM-UP ORDER 'JITSNOOP-COMMAND' TARGET...
#
# For guests without the test harness. The target answers each line with one that holds "done".
# jitsnoop attaches after the first order, and is stopped after the second. Its output is printed.
set -eu
warm_up=$1 order=$2 command=$3
shift 3

give() {
	echo "$1" >&3
	while read -r line <&4; do
		case $line in "done starting") ;; *done*) return ;; esac
	done
	exit 1
}

rm -f orders answers messages
mkfifo orders answers messages
"$@" <orders >answers &
target=$!
exec 3>orders 4<answers
give "$warm_up"
# A shell has its background jobs ignore SIGINT.
# shellcheck disable=SC2086 # a list
$command -p $target 2>messages 3>&- &
observer=$!
exec 5<messages
while read -r line <&5 && echo "$line" && [ "$line" != "jitsnoop: ready" ]; do :; done
give "$order"
kill $observer
cat <&5
wait $observer
kill $target
