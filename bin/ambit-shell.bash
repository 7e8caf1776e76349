# Claude Code's shell prefix hands over commands: bash ambit-shell.bash NODE STATE SHELL SCRIPT
# SCRIPT sets the shell up, and ends in `eval 'COMMAND'`. This runs it with ambit-run.bash in the place of that `eval`.
node=$1 state=$2 shell=$3 script=$4 earlier= options= session=$CLAUDE_CODE_SESSION_ID
[[ -x $node ]] || node=node

# Finds the prefix that Claude Code was started with as the `sh` script does, but without starting a program.
{ mapfile -d '' variables <"/proc/${CLAUDE_PID:-$PPID}/environ"; } 2>/dev/null
for variable in "${variables[@]}"; do
  [[ $variable == CLAUDE_CODE_SHELL_PREFIX=* && $variable != */ambit-shell ]] && earlier=${variable#*=}
done
[[ $earlier == *" -"* ]] && options=-${earlier##* -} earlier=${earlier% -*}

refuse() {
  echo "$1, so it is refused. Run: ambit doctor" >&2
  exit 126
}

isMarked() { [[ -n $AMBIT_LAUNCH || -f $state/sessions/prefixed/$1 ]]; }

start() {
  [[ -z $earlier ]] || exec "$earlier" $options "$script"
  exec "$shell" -c "$script"
}

# The leftmost match is taken, so nothing inside the command can pose as the end of the script.
split() {
  local LC_ALL=C
  local word=$'((\'[^\']*\'|"([^"\\$`]|\\\\.)*"|\\\\.|[^][[:space:]\'"\\$`;&|<>(){}*?])+)'
  local ending=" && eval $word(( \\\\?< /dev/null)? && pwd -P >\\| $word)\$"
  [[ $script =~ $ending ]] || return
  before=${script:0:${#script}-${#BASH_REMATCH}} quoted=${BASH_REMATCH[1]} after=${BASH_REMATCH[4]/\\</<}
}

# A skill's inline command, or one that a person types, can come before any hook has seen the session.
if ! isMarked "$session" && isMarked "$AMBIT_APPLICATION"; then
  session=$AMBIT_APPLICATION
elif ! isMarked "$session"; then
  reply=$(AMBIT_HOME=$state "$node" "${0%/*}/ambit.cjs" hook claude-code <<<'{"hook_event_name":"FirstCommand"}') &&
    [[ -z $reply ]] || refuse "${reply:+$reply$'\n'}Ambit cannot tell whether this command is guarded"
  isMarked "$session" || start
fi

split || refuse "Ambit cannot find the command in what Claude Code runs"
printf -v run '%q ' "$BASH" -p "${0%/*}/ambit-run.bash" --hooked "$node" "$state" "$session"
script="$before && $run$quoted$after"
[[ $shell == *bash && -z $earlier ]] || start
eval "$script"
