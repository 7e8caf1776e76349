# The hook that `ambit init` installs: bash -p ambit-hook.bash NODE STATE_FOLDER HOST [--bash-client]
# It decides nothing. It hands the call to the resident process, or else to a new Node, and prints the line that comes
# back after a "=". With no such line in time it fails, so that a host which would let a stuck hook pass never sees one.
node=$1 state=$2 host=$3 SECONDS=0

refuse() {
  echo "$1, so the call is refused. Run: ambit doctor" >&2
  exit 2
}

# The symlink leads into /proc, so it resolves to the request FIFO (hook.bell) only while the resident has that open.
if [[ $state/run/hook.listener -ef $state/run/hook.bell ]]; then
  # A time limit costs bash two system calls for each character, so the resident times the input.
  trap "refuse \"The hook's input did not end\"" USR1
  exec 5<>"$state/run/hook.bell"
  echo "$$ reading" >&5
  IFS= read -r -N 67108865 call

  # The resident takes the call from descriptor 4 and answers on 3. Both belong to this process alone.
  # From bash 5.1 on, a short here-string is a pipe, which spares a fork.
  exec 3<<<"" 4<<<"$call"
  if [[ -p /dev/fd/3 ]]; then read -r -u 3; else exec 3< <(:); fi
  exec 3<>/dev/fd/3
  echo "$$ waiting" >&5
  if ! read -r -u 3 -t 3 -n 1 marker; then
    # Later calls need not wait for a resident that is stuck. It puts the link back when it wakes.
    [[ $state/run/hook.listener -ef /dev/fd/5 ]] && rm -f "$state/run/hook.listener"
  elif [[ $marker == = ]]; then
    # Held for reading alone, the pipe ends when the resident closes it or dies.
    exec 3</dev/fd/3
    IFS= read -r -u 3 -N 1073741824 reply
    [[ ${reply: -1} == $'\n' ]] && printf %s "${reply::-1}" && exit 0
  fi
  exec 5<&- 4<&- 3<&- <<<"$call"
fi

[[ -x $node ]] || node=node
exec 3< <(AMBIT_HOME=$state exec "$node" "${0%/*}/ambit.cjs" hook "$host" --installed <&0)
IFS= read -r -u 3 -t $((20 - SECONDS)) reply && [[ $reply == =* ]] && printf %s "${reply:1}" && exit 0
kill -KILL $! 2>/dev/null
refuse "Ambit gave no answer"
