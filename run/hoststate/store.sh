# shellcheck shell=sh disable=SC2154 # nopy sets $dir
# What nopy does to its files on a host. It sends calls of these functions after them.

own=${XDG_STATE_HOME:-$HOME/.local/state}/nopy
state=${dir:-$own}
if [ "$dir" ]; then umask 007; else umask 027; fi
# Machines may share a home folder, so each has folders of its own in it.
if [ -r /etc/machine-id ]; then read -r machine </etc/machine-id; else machine=$(uname -n); fi
record=$state/record/$machine
owed=$state/owed/$machine
status=0

# put FOLDER NAME TEXT
put() {
  { [ -d "$1" ] || mkdir -p "$1"; } && printf '%s\n' "$3" >"$1/$2" && return
  status=1
  return 1
}

drop() { rm -f -- "$@" || status=1; }

# put_run KEY SUFFIX TEXT replaces the run's file, or else gives the run the next number.
put_run() {
  number=10000001 former=
  for file in "$record"/run.[1-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9].*; do
    [ -e "$file" ] || continue
    name=${file#"$record"/run.}
    number=${name%%.*}
    case $name in "$number.$1"*) former=$file && break ;; esac
    number=$((number + 1))
  done
  name=run.$number.$1$2
  put "$record" "$name" "$3" || return
  [ -z "$former" ] || [ "$former" = "$record/$name" ] || drop "$former"
}

# show FILE... prints the name and first line of each that exists.
show() {
  for file; do
    shift
    [ ! -f "$file" ] || set -- "$@" "$file"
  done
  head -n 1 /dev/null "$@" || status=1
}

# A folder that cannot be listed must not pass for an empty one.
for folder in "$state" "$state/record" "$record" "$state/owed" "$owed"; do
  if [ -d "$folder" ] && ! { [ -r "$folder" ] && [ -x "$folder" ]; }; then
    echo "$folder is not a folder that this account can read" >&2
    exit 1
  fi
done
