# What a hook puts in a command's place: bash -p ambit-run.bash NODE STATE_FOLDER TICKET COMMAND
# Claude Code's shell prefix starts:     bash -p ambit-run.bash --hooked NODE STATE_FOLDER SESSION COMMAND
# It decides nothing. The resident process runs the command on this script's streams, which spares a start of Node.
# Hosts are told to let the first form pass without a prompt, so no word after NODE can be an option.
[[ $1 == --hooked ]] && shift && isHooked=1 || isHooked=
node=$1 state=$2

# The symlink leads into /proc, so it resolves to the request FIFO (run.bell) only while the resident has that open.
if [[ $# == 4 && -e /dev/fd/1 && $state/run/run.listener -ef $state/run/run.bell ]]; then
  # The resident answers on descriptor 3, and reads descriptor 4, whose end tells it that this script has died.
  # It takes the output from descriptor 6, since `echo` puts its own target on 1 for a moment.
  # From bash 5.1 on, a short here-string is a pipe, which spares a fork.
  exec 5<>"$state/run/run.bell" 3<<<"" 4<<<"" 6>&1
  if [[ -p /dev/fd/3 ]]; then read -r -u 3; else exec 3< <(:) 4< <(:); fi
  exec 3<>/dev/fd/3 4<>/dev/fd/4
  echo "$$ waiting" >&5
  if read -r -u 3 -t 3 -n 1 marker && [[ $marker == = ]]; then
    # Held for reading alone, the pipe ends when the resident dies.
    exec 3</dev/fd/3
    for signal in INT TERM HUP QUIT USR1 USR2; do trap "echo SIG$signal >&4" $signal; done
    # Nothing runs before this word, so a resident that answers too late cannot run the command a second time.
    echo go >&4
    until read -r -u 3 status || (($? <= 128)); do :; done
    [[ -n $status ]] && exit "$status"
    echo "ambit: Ambit's resident process ended during the command, and the command with it." \
      'What it had changed by then may stay, deletes included. `ambit undo` takes that back.' >&2
    exit 126
  fi
  exec 6>&- 5<&- 4<&- 3<&-
fi

[[ -z $isHooked ]] || AMBIT_HOME=$state exec "$node" "${0%/*}/ambit.cjs" run --hooked "--session=$3" "--shell=$4"
exec "$node" "${0%/*}/ambit-run.cjs" "${@:2}"
