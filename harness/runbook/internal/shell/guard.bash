# Runs a Kafka command only if every address that it is given belongs to the rehearsal's cluster.
# The lines above set tool, real, private and the patterns.

refuse() {
	printf '%s %s\n' "$tool" "$1" >>"$private/refused"
	printf 'highwater: refused: %s %s\n' "$tool" "$1" >&2
	exit 126
}

check() {
	local address addresses
	IFS=$', \t\r\n' read -r -d '' -a addresses <<<"$1"
	[[ ${#addresses[@]} -gt 0 ]] || refuse "is given an empty address"
	for address in "${addresses[@]}"; do
		[[ $ours == *",${address#PLAINTEXT://},"* ]] || refuse "is aimed at $address, which is not the rehearsal's cluster"
	done
}

# check_file leaves in $file the name to pass on. A pipe can be read only once, so it is copied.
check_file() {
	local line pattern="^[[:space:]]*$address_setting[[:space:]=:]+(.*)\$"
	file=$1
	[[ -r $file && ! -d $file ]] || return 0
	if [[ ! -f $file ]]; then
		cat <"$file" >"$private/settings-$$-$i"
		file=$private/settings-$$-$i
	fi
	while IFS= read -r line || [[ $line ]]; do
		if [[ $line =~ $pattern ]]; then check "${BASH_REMATCH[2]}"; fi
	done <"$file"
}

[[ $real ]] || refuse "is not among the rehearsal's commands"
ours=$(<"$private/addresses")
setting="^(-X|--?[a-z.-]+=)?$address_setting=(.*)\$"
file_option='^(--?(command|producer|consumer)[.-]c[a-z]*|-F)$'
args=("$@")
for ((i = 0; i < ${#args[@]}; i++)); do
	arg=${args[i]} next=${args[i + 1]-}
	option=${arg%%=*} value=$next
	[[ $arg == *=* ]] && value=${arg#*=}
	if [[ $arg =~ $setting ]]; then
		check "${BASH_REMATCH[3]}"
	elif [[ $tool == k*cat && $arg =~ $kcat_option ]]; then
		check "${BASH_REMATCH[1]:-$next}"
	elif [[ $option =~ $address_option ]] || [[ $option =~ $broker_list_option && $value == *:* ]]; then
		check "$value"
	elif [[ $option =~ $file_option && $value ]]; then
		check_file "$value"
		if [[ $arg == *=* ]]; then args[i]=$option=$file; else args[i + 1]=$file; fi
	fi
done
[[ -p /dev/stdout ]] || exec "$real" "${args[@]}"

# A pipe hides a failure, so it is noted. A signal is none: it comes from timeout, or from a reader such as head.
"$real" "${args[@]}" <&0 &
trap 'kill $!' TERM INT
wait $!
status=$?
((status == 0 || status > 128)) || printf '%s %s %s\n' "$HIGHWATER_LINE" "$status" "$tool" >>"$private/piped"
exit "$status"
