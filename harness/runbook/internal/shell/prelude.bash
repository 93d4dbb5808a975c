# Read before each block. Variables, functions and the working folder pass from block to block, as in one terminal.

highwater_save() {
	set +eux
	local highwater_name IFS=$'\n'
	for highwater_name in $(compgen -v); do
		case $highwater_name in
		BASH* | COMP_* | DIRSTACK | EPOCH* | EUID | FUNCNAME | GROUPS | HISTCMD | HIGHWATER_* | IFS | LINENO | OPTIND) ;;
		PIPESTATUS | PPID | RANDOM | SECONDS | SHELLOPTS | SHLVL | SRANDOM | UID | _ | highwater_*) ;;
		*) declare -p "$highwater_name" ;;
		esac
	done
	declare -f
	printf 'cd %q\n' "$PWD"
} >"$highwater_private/state" 2>/dev/null

if [[ -f $highwater_private/state ]]; then . "$highwater_private/state"; fi
trap '(highwater_save)' EXIT
trap 'printf "%s\n%s" "$LINENO" "$BASH_COMMAND" >"$highwater_private/failed"' ERR
trap 'export HIGHWATER_LINE=$LINENO' DEBUG
set -euT
