# The hook that `ambit init` installs: bash -p ambit-hook.bash NODE STATE_FOLDER HOST
# It decides nothing. It hands the call to the resident process, or else to a new Node, and prints the one line that
# comes back. With no line in time it fails, so that a host which would let a stuck hook pass never sees one.
node=$1 run=$2/run host=$3
export AMBIT_HOME=$2

# Ends this script with the answer, if a line marked as one comes on descriptor $1 within $2 seconds.
answer() {
  IFS= read -r -u "$1" -t "$2" reply && [[ $reply == =* ]] && printf %s "${reply#=}" && exit 0
}

# The link leads into /proc, so it names the bell only while the resident holds that open.
if [[ $run/hook.listener -ef $run/hook.bell ]]; then
  LC_ALL=C IFS= read -r -t 3 -N 67108865 call
  # The resident takes the call from descriptor 4 and answers on 3. Both belong to this process alone.
  exec 3<> <(:) 4<<<"$call" 5<>"$run/hook.bell"
  echo $$ >&5
  answer 3 3
  # Later calls need not wait for a resident that is stuck. It puts the link back when it wakes.
  [[ $reply ]] || rm -f "$run/hook.listener"
  exec 3<&- 4<&- 5<&- <<<"$call"
fi

[[ -x $node ]] || node=node
exec 6< <(exec "$node" "${0%/*}/ambit.cjs" hook "$host" --installed <&0)
answer 6 20
kill -KILL $! 2>/dev/null
echo "Ambit gave no answer, so the call is refused. Run: ambit doctor" >&2
exit 2
