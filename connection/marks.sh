# shellcheck shell=sh disable=SC2154 # nopy sets nopy_token and nopy_terminal
# The least that a shell needs to run commands and report their ends.

nopy_say() { printf '\036%s %s\n' "$nopy_token" "$*"; }

# Both streams get the mark, so that each can be cut at it.
nopy_mark() {
  nopy_say "$@"
  [ "$nopy_terminal" ] || nopy_say "$@" >&2
}

# nopy_end STATUS SUCCESSES
nopy_end() {
  nopy_mark end "$1"
  case " $2 " in *" $1 "*) ;; *) return 1 ;; esac
}

nopy_contained() (eval "set --; $1")
