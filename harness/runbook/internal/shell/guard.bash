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
		# Both kcat and Java read \= and \: as the signs themselves.
		line=${line//\\/}
		if [[ $line =~ $pattern ]]; then check "${BASH_REMATCH[2]}"; fi
	done <"$file"
}

# check_kcat_defaults reads every file to which kcat may turn without -F.
check_kcat_defaults() {
	for i in KCAT_CONFIG KAFKACAT_CONFIG; do
		if [[ ${!i-} ]]; then
			check_file "${!i}"
			export "$i=$file"
		fi
	done
	for i in kcat kafkacat; do check_file "${HOME-}/.config/$i.conf"; done
}

# address_first gives the tool an address at some place, so that it does not go to its default one.
# Further on, an option whose value is empty could take the address's option for that value.
address_first() {
	local address=(--bootstrap-server "$bootstrap") words=0
	if [[ $address_at ]]; then
		words=2
		[[ ${args[address_at]} == *=* ]] && words=1
		address=("${args[@]:address_at:words}")
		args=("${args[@]:0:address_at}" "${args[@]:address_at+words}")
	fi
	args=("${args[@]:0:$1}" "${address[@]}" "${args[@]:$1}")
}

[[ $real ]] || refuse "is not among the rehearsal's commands"
{ read -r bootstrap; read -r controllers; } <"$private/addresses"
ours=,$bootstrap,$controllers,
setting="^(-[a-zA-Z]*X|--?[a-z.-]+=)?$address_setting=(.*)\$"
file_option='^(--?(command|producer|consumer|admin)[.-]c[a-z]*|--?config(-file)?|-c)$'
args=("$@") address_at=
for ((i = 0; i < ${#args[@]}; i++)); do
	arg=${args[i]} next=${args[i + 1]-}
	option=${arg%%=*} value=$next
	[[ $arg == *=* ]] && value=${arg#*=}
	if [[ $arg =~ $setting ]]; then
		check "${BASH_REMATCH[3]}"
	elif [[ $tool == k*cat ]]; then
		[[ $arg =~ $kcat_option ]] || continue
		letter=${BASH_REMATCH[1]} joined=${BASH_REMATCH[2]}
		if [[ $letter == b ]]; then
			check "${joined:-$next}"
		elif [[ $letter == F && $joined$next ]]; then
			check_file "${joined:-$next}"
			if [[ $joined ]]; then args[i]=${arg%"$joined"}$file; else args[i + 1]=$file; fi
		fi
	elif [[ $option =~ $address_option ]] || [[ $option =~ $broker_list_option && $value == *:* ]]; then
		check "$value"
		address_at=$i
	elif [[ $option =~ $file_option && $value ]]; then
		check_file "$value"
		if [[ $arg == *=* ]]; then args[i]=$option=$file; else args[i + 1]=$file; fi
	fi
done
case ${tool%.sh} in
k*cat) check_kcat_defaults ;;
"$defaulting_tool") address_first 0 ;;
kafka-run-class) if [[ ${1-} == *"$defaulting_class" ]]; then address_first 1; fi ;;
esac
[[ -p /dev/stdout ]] || exec "$real" "${args[@]}"

# A pipe hides a failure, so it is noted. A signal is none: it comes from timeout, or from a reader such as head.
"$real" "${args[@]}" <&0 &
trap 'kill $!' TERM INT
wait $!
status=$?
((status == 0 || status > 128)) || printf '%s %s %s\n' "$HIGHWATER_LINE" "$status" "$tool" >>"$private/piped"
exit "$status"
