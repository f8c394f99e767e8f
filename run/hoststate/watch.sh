# shellcheck shell=sh disable=SC2154 # store.sh sets $record
# Who is at work on a host. Each answer has the form of a file that show prints.

parent_of() {
  if [ -r /proc/self/stat ]; then
    read -r _ _ _ parent _ <"/proc/$1/stat" && echo "$parent"
  else
    ps -o ppid= -p "$1" | tr -d ' '
  fi
}

# The name of an unfinished run's file ends in its login's shell and that shell's parent.
show_running() {
  running=
  for file in "$record"/run.*.*.*.*; do
    shell=${file%.*}
    [ -e "$file" ] && [ "$(parent_of "${shell##*.}" 2>/dev/null)" = "${file##*.}" ] || continue
    running=yes
    printf '\n==> running <==\n%s\n' "$file"
  done
}

# is_refused FOLDER tries the lock, and has it for no longer than that takes.
is_refused() {
  if command -v flock >/dev/null; then flock -n 9; else perl -e 'flock(STDIN, 6) or exit 1' <&9; fi 9<"$1"
  [ $? = 1 ]
}

# The link outlasts a killed run, so only the lock itself tells whether it is held.
# Unless a run is going on, what refuses it may be another status that is just trying it.
show_holder() {
  [ -d "$1" ] && [ -r "$1" ] && is_refused "$1" || return 0
  for pause in 0.05 0.1 0.2 0.4; do
    [ -z "$running" ] || break
    sleep $pause 2>/dev/null
    is_refused "$1" || return 0
  done
  printf '\n==> holder <==\n%s\n' "$(readlink "$1/holder")"
}

# show_notes FOLDER leaves out what is no file, or not for this account.
show_notes() {
  for file in "$1"*; do
    if [ -f "$file" ] && [ -r "$file" ]; then set -- "$@" "$file"; fi
  done
  shift
  [ $# = 0 ] || show "$@"
}
