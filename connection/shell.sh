# shellcheck shell=sh
# What the shell at the far end of a connection knows besides marks.sh. nopy sends it lines that call these.

# Input may be secret, and in ksh printf is a program, whose arguments show.
case $(command -v printf) in
*/*) nopy_print() { print -n -- "$1"; } ;;
*) nopy_print() { printf %b "$1"; } ;;
esac

nopy_take() {
  if head -c 1 /dev/null 2>/dev/null; then head -c "$1"; else dd bs=1 count="$1" 2>/dev/null; fi
}

# nopy_slice SIZE reads no byte more, since the next command's input follows.
nopy_slice() {
  dd bs="$1" count=1 iflag=fullblock || dd bs=1 count="$1"
} 2>/dev/null

# nopy_sliced SIZE STATUS ends the shell if the link was cut within the slice, so that nothing builds on half a file.
nopy_sliced() {
  read -r nopy_line || exit
  nopy_unread=$((nopy_unread - $1 - 1))
  return "$2"
}

# After a failure, the input of the commands that did not run must not be taken for the next line.
nopy_skip_unread() {
  [ "$nopy_unread" -eq 0 ] || nopy_take "$nopy_unread" >/dev/null
}

# Input that a command leaves unread must not be taken for the next line.
nopy_draining() {
  "$@"
  nopy_status=$?
  cat >/dev/null
  return $nopy_status
}

# nopy_relayed STATUS follows a shell under sudo that has marked its own commands, or that sudo never started.
nopy_relayed() {
  case $1 in
  96) return 0 ;;
  97) return 1 ;;
  *) nopy_end "$1" none ;;
  esac
}

nopy_on_terminal() (
  stty sane <&1
  nopy_say typing
  eval "exec $1"
)

command -v setsid >/dev/null && nopy_setsid=setsid || nopy_setsid=

nopy_in_session() (
  [ -r /proc/self/stat ] && read -r nopy_self </proc/self/stat && nopy_say group "$nopy_self" >&4
  eval "exec $nopy_setsid $1" 3>&- 4>&- 5>&-
)

# As under sshd, a command has its own session and pipes, and lasts until they are closed.
nopy_apart() {
  { nopy_status=$({ { { nopy_in_session "$1"; echo $? >&5; } 2>&1 >&3 | cat >&2; } 3>&1 | cat >&4; } 5>&1); } 4>&1
  return "${nopy_status:-255}"
}

# nopy_leaving is nopy_apart for a command that is over when it has ended. Its mark follows its output through the pipes.
nopy_leaving() {
  { nopy_status=$({ { { nopy_in_session "$1"; echo $? >&5; nopy_mark over; } 2>&1 >&3 | nopy_relay >&2; } 3>&1 | nopy_relay >&4; } 5>&1); } 4>&1
  return "${nopy_status:-255}"
}

# Once nopy has stopped a relay, the rest is thrown away: a daemon would die of a closed pipe.
nopy_relay() {
  sh -c 'printf "\036%s relay %s\n" "$0" $$; exec cat' "${nopy_token-}" && return
  nopy_say held
  { cat <&6 >/dev/null 3>&- 4>&- 5>&- 6<&- & } 6<&0
} 2>/dev/null

# nopy_listen carries out nopy's next line while the shell is busy.
nopy_listen() {
  { { IFS= read -r nopy_line && eval "$nopy_line"; } <&6 >/dev/null 2>&1 & } 6<&0
  nopy_listener=$!
}

nopy_end_listening() { wait "$nopy_listener"; }
