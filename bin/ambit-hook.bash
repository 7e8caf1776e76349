# The hook that `ambit init` installs: bash -p ambit-hook.bash NODE STATE_FOLDER HOST
# It decides nothing. It hands the call to the resident process, or else to a new Node, and prints the line that comes
# back. With no line in time it fails, so that a host which would let a stuck hook pass never sees one.
node=$1 run=$2/run host=$3
export AMBIT_HOME=$2

# Ends this script with the answer, if one begins on descriptor 3 within $1 seconds. Only its first character is read
# with a limit, which makes bash slow. Holding the pipe for reading alone, it notices a writer that has died.
answer() {
  IFS= read -r -u 3 -t "$1" -n 1 mark && [[ $mark == = ]] && exec 3</dev/fd/3 && IFS= read -r -u 3 reply &&
    printf %s "$reply" && exit 0
}

# The link leads into /proc, so it names the bell only while the resident holds that open.
if [[ $run/hook.listener -ef $run/hook.bell ]]; then
  LC_ALL=C IFS= read -r -N 67108865 call
  # The resident takes the call from descriptor 4 and answers on 3. Both belong to this process alone.
  # From bash 5.1 on, a short here-string is a pipe, which spares a fork.
  exec 3<<<"" 4<<<"$call" 5<>"$run/hook.bell"
  if [[ -p /dev/fd/3 ]]; then read -r -u 3; else exec 3< <(:); fi
  exec 3<>/dev/fd/3
  echo $$ >&5
  answer 3
  # Later calls need not wait for a resident that is stuck. It puts the link back when it wakes.
  [[ $mark ]] || rm -f "$run/hook.listener"
  exec 5<&- 4<&- 3<&- <<<"$call"
fi

[[ -x $node ]] || node=node
exec 3< <(exec "$node" "${0%/*}/ambit.cjs" hook "$host" --installed <&0)
answer 20
kill -KILL $! 2>/dev/null
echo "Ambit gave no answer, so the call is refused. Run: ambit doctor" >&2
exit 2
