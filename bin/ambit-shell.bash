# Claude Code's shell prefix hands over a guarded session's commands: bash ambit-shell.bash NODE STATE SHELL SCRIPT
# SCRIPT sets the shell up, and ends in `eval 'COMMAND'`. This runs it with `ambit run` in the place of that `eval`.
node=$1 state=$2 shell=$3 script=$4 session=$CLAUDE_CODE_SESSION_ID

# The leftmost match is taken, so nothing inside the command can pose as the end of the script.
split() {
  local LC_ALL=C
  local word=$'((\'[^\']*\'|"([^"\\$`]|\\\\.)*"|\\\\.|[^][[:space:]\'"\\$`;&|<>(){}*?])+)'
  local ending=" && eval $word(( \\\\?< /dev/null)? && pwd -P >\\| $word)\$"
  [[ $script =~ $ending ]] || return
  before=${script:0:${#script}-${#BASH_REMATCH}} quoted=${BASH_REMATCH[1]} after=${BASH_REMATCH[4]/\\</<}
}

# A person's own `!COMMAND` comes this way too. Claude Code has just put it in the history, where it counts once.
isTyped() {
  local history=${CLAUDE_CONFIG_DIR:-$HOME/.claude}/history.jsonl seen=$state/sessions/prefixed/$session.seen text line
  [[ -z $AMBIT_LAUNCH && $history -nt $seen && ${#quoted} -lt 10000 ]] && echo >"$seen" || return
  line=$(command -p tail -n 8 "$history" | command -p grep -F "\"sessionId\":\"$session\"")
  line=${line##*$'\n'}
  eval "text=$quoted"
  text=${text//\\/\\\\} text=${text//\"/\\\"} text=${text//$'\n'/\\n} text=${text//$'\t'/\\t}
  [[ $line == "{\"display\":\"!$text\","* && $line =~ \"timestamp\":([0-9]+)[0-9]{3}, ]] &&
    (($(command -p date +%s) - BASH_REMATCH[1] < 30))
}

if ! split; then
  echo "Ambit cannot find the command in what Claude Code runs, so it is refused. Run: ambit doctor" >&2
  exit 126
fi
isTyped && exec "$shell" -c "$script"

[[ -x $node ]] || node=node
printf -v run '%q ' "$node" "${0%/*}/ambit.cjs" run --hooked "--session=$session" --shell
printf -v state %q "$state"
script="$before && AMBIT_HOME=$state ${run% }=$quoted$after"
[[ $shell == *bash ]] || exec "$shell" -c "$script"
eval "$script"
