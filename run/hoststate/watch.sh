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
  for file in "$record"/run.*.*.*.*; do
    shell=${file%.*}
    if [ "$(parent_of "${shell##*.}" 2>/dev/null)" = "${file##*.}" ]; then printf '\n==> running <==\n%s\n' "$file"; fi
  done
}

# The link outlasts a killed run, so only the lock itself tells whether it is held.
show_holder() {
  [ -d "$1" ] && [ -r "$1" ] || return 0
  if command -v flock >/dev/null; then flock -n 9; else perl -e 'flock(STDIN, 6) or exit 1' <&9; fi 9<"$1"
  [ $? != 1 ] || printf '\n==> holder <==\n%s\n' "$(readlink "$1/holder")"
}
