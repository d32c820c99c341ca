#!/bin/bash
# man_commands.sh JITSNOOP prints the manual page's sections on the commands, from their --help.
set -euo pipefail

jitsnoop=$1
# Wide enough to have each option, and each paragraph, on one line.
export ARGP_HELP_FMT=rmargin=4000,opt-doc-col=48,no-dup-args-note LC_ALL=C

# Many commands share the options under "Target:". With part=target it prints only those.
to_roff() {
	"$jitsnoop" "$1" --help | sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/[\`']/\\\\(aq/g" | awk -v part="$2" '
		/^ [^ ].*:$/ { in_target = /Target:/; next }
		/^$/ { in_target = 0; next }
		(in_target || /^TARGET is/) != (part == "target") || /\\-\\-(help|usage|version) / { next }
		sub(/^(Usage:|  or: ) /, "") { print ".B " $0 "\n.br"; next }
		sub(/^  +/, "") { sub(/  +/, "\n\\\\\\&"); print ".TP\n.B " $0; next }
		{ print ".PP\n\\&" $0 }'
}

for command in $("$jitsnoop" --help | sed -n 's/^  \([a-z]\+\)  .*/\1/p'); do
	echo ".SS $command"
	to_roff "$command" own
done
echo ".SH TARGETS"
to_roff record target
