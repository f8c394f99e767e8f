# shellcheck shell=sh disable=SC2016
# Stands in for sudo, and gives it the password and nothing else. The arguments are this text, MODE, ACCOUNT and sudo's own.
# A further line would count as a further password, and so would the end of input. Only a sudo that is killed at its prompt counts none.
#
#   run    The first line of input is the password. The rest follows once the command has printed nopy-started.
#   leave  The same, but it does not wait for a program in the background that holds standard error.
#   look   There is no password. It runs `sudo -n` unless that is sure to be refused, which some kinds count as a failed attempt.
nopy_mode=$2 nopy_account=$3 nopy_password=
shift 3

# The answer has to go against the flow of the pipes, so it is the signal that ends this process. A question that nopy does not know times out.
nopy_sleeper() {
  sh -c 'echo $$; exec sleep 120'
  kill -l $?
}

nopy_feed() {
  read -r nopy_line
  echo "$nopy_line"
  case ${nopy_password:+given}:$(command -v printf) in
  :*) ;;
  *:printf) printf '%s\n' "$nopy_password" ;;
  # In ksh printf is a program, whose arguments show.
  *) print -r -- "$nopy_password" ;;
  esac
  read -r nopy_line
  [ "$nopy_line" != USR1 ] || exec cat <&6
}

# The prompt ends a line, so that it can be read. What follows it is like the end of the prompt of sudo-rs.
nopy_start() (
  exec sh -c 'read -r nopy_line; echo "$nopy_line" $$ >&2; exec "$@"' sh sudo -H -S -p "$(printf 'nopy-asks\n] ')" "$@" 2>&1 >&3 3>&- 4>&- 5>&- 6<&-
)

# The command may print while it cleans up.
nopy_relay() {
  trap '' HUP INT TERM
  exec cat
}

# Reads what sudo says until the command has started.
nopy_follow() {
  read -r nopy_sleeper nopy_sudo
  nopy_said='' nopy_asked=''
  while IFS= read -r nopy_line || [ "$nopy_line" ]; do
    case $nopy_line in
    *nopy-started)
      kill -USR1 "$nopy_sleeper"
      printf %s "$nopy_said"
      [ "$nopy_mode" = leave ] || nopy_relay
      { nopy_relay <&6 3>&- 5>&- 6<&- & } 6<&0
      return
      ;;
    *nopy-asks*)
      if [ -z "$nopy_password" ] || [ "$nopy_asked" ]; then
        kill -KILL "$nopy_sudo"
        nopy_said=asked
        break
      fi
      nopy_asked=yes
      ;;
    *)
      nopy_line=${nopy_line#\] }
      nopy_line=${nopy_line#\] }
      nopy_line=${nopy_line#Password: }
      nopy_said=$nopy_said${nopy_line:+$nopy_line$nopy_newline}
      ;;
    esac
  done
  kill -KILL "$nopy_sleeper"
  # A sudo that allows one try, or whose PAM does, says so and does not ask again.
  case $nopy_asked:$nopy_said in
  *:asked | yes:*incorrect*attempt* | yes:*'PAM error'*) echo asked >&5 ;;
  *) printf %s "$nopy_said" ;;
  esac
}

nopy_pipeline() {
  nopy_sleeper | nopy_feed | {
    nopy_start "$@"
    echo $? >&5
  } | nopy_follow >&4 4>&-
}

# Sets nopy_status, and fails if sudo was left with a question.
nopy_guard() {
  { nopy_status=$(nopy_pipeline "$@" 5>&1); } 3>&1 4>&2 6<&0 2>/dev/null </dev/null
  case $nopy_status in *asked*) return 1 ;; esac
}

nopy_newline=$(printf '\n.')
nopy_newline=${nopy_newline%.}
if [ "$nopy_mode" = look ]; then
  # sudo lists the rules without a password if any of them needs none.
  { nopy_guard -l || nopy_guard -u "$nopy_account" sh -c :; } >/dev/null 2>&1 && exec sudo -H -n "$@"
else
  IFS= read -r nopy_password
  nopy_guard "$@" && exit "${nopy_status:-255}"
fi
echo 'sudo: asks nopy for a password' >&2
exit 117
