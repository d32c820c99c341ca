# Bash completion for jitsnoop. Commands and options come from its --help.
# shellcheck shell=bash disable=SC2207

_jitsnoop_help() {
	ARGP_HELP_FMT=rmargin=4000,opt-doc-col=48 "$@" --help 2>/dev/null
}

# The options, one a line, each with its spellings and the name of its argument: "-p --pid PID".
# An optional argument is left out, as the next word is not it.
_jitsnoop_options() {
	_jitsnoop_help "$@" | sed -nE '/^ +-/ { s/^ +//; s/  .*//; s/\[=.*//; s/[],=[]+/ /g; p }'
}

_jitsnoop_words() {
	COMPREPLY=($(compgen -W "$*" -- "$cur"))
}

_jitsnoop_argument() {
	local command=$1 option=$2 argument=$3

	case "$command $option $argument" in
	*" --cgroup "*) _filedir -d ;;
	*" --comm "*) _pnames -s ;;
	*" --allow-host "*) _jitsnoop_words "$HOSTNAME" ;;
	*" T") _jitsnoop_words 1m 5m 10m 1h 1d now ;;
	*" --user "* | *" --owner "*) COMPREPLY=($(compgen -u -- "$cur")) ;;
	*" --call-graph "*) _jitsnoop_words fp dwarf lbr ;;
	*" --frames "*) _jitsnoop_words source machine ;;
	*" --inlined "*) _jitsnoop_words likely sure ;;
	"top --sort "*) _jitsnoop_words pid functions bytes compiles flips lost deopts cache runtime command ;;
	"trace "*" EVENT") _jitsnoop_words start exec exit map protect unmap load move unload deopt lost note ;;
	*" PID") _pids ;;
	*" DIR") _filedir -d ;;
	*" FILE" | *" OUT" | *" PATH") _filedir ;;
	esac
}

_jitsnoop() {
	# shellcheck disable=SC2034 # _init_completion sets them all
	local cur prev words cword split options argument i
	_init_completion -s || return

	if ((cword == 1)); then
		_jitsnoop_words "$(_jitsnoop_help "$1" | sed -n 's/^  \([a-z]\+\)  .*/\1/p')" --help --version
		return
	fi
	for ((i = 2; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == -- ]]; then
			_command_offset $((i + 1))
			return
		fi
	done
	options=$(_jitsnoop_options "$1" "${words[1]}")
	argument=$(awk -v option="$prev" 'option ~ /^-/ && ($1 == option || $2 == option) {
		for (i = 2; i <= NF; i++) if ($i !~ /^-/) { print $i; exit } }' <<<"$options")
	if [[ $argument ]]; then
		_jitsnoop_argument "${words[1]}" "$prev" "$argument"
	elif [[ $split != true ]]; then
		_jitsnoop_words "$(grep -oE -- '--[a-z0-9-]+' <<<"$options")"
	fi
}

complete -F _jitsnoop jitsnoop
