# shellcheck shell=sh disable=SC2154 # task.go sets nopy_closed_pipe and nopy_lost_output

# nopy_follow COMMAND ends when the command has, although a program in the background may hold its output.
nopy_follow() {
  nopy_mark="nopy-has-ended-$$"
  { "$@" 2>&1; echo "$nopy_mark $?"; } | {
    nopy_status=255
    while IFS= read -r nopy_line; do
      case $nopy_line in
      *"$nopy_mark "*) nopy_status=${nopy_line##* } nopy_line=${nopy_line%"$nopy_mark "*} && break ;;
      *) printf '%s\n' "$nopy_line" ;;
      esac
    done
    [ -z "$nopy_line" ] || printf '%s\n' "$nopy_line"
    nopy_linger 6<&0 2>/dev/null
    [ "$nopy_status" != 141 ] || printf 'exit status 141: %s\n' "$nopy_closed_pipe"
    exit "$nopy_status"
  }
}

# After a second the rest is thrown away: a daemon would die of a closed pipe.
nopy_linger() {
  cat <&6 &
  for nopy_pause in 0.01 0.04 0.15 0.3 0.5; do
    sleep "$nopy_pause" || sleep 1
    kill -0 $! || return 0
  done
  kill $!
  cat <&6 >/dev/null &
  printf '\nwarning: %s\n' "$nopy_lost_output"
}
