# shellcheck shell=sh disable=SC2154,SC2034 # it follows store.sh
# How nopy changes its files on a host.

if [ "$dir" ]; then umask 007; else umask 027; fi

# put FOLDER NAME TEXT
put() {
  { [ -d "$1" ] || mkdir -p "$1"; } && printf '%s\n' "$3" >"$1/$2" && return
  status=1
  return 1
}

drop() { rm -f -- "$@" || status=1; }

# put_run KEY SUFFIX TEXT replaces the run's file, or else gives the run the next number.
put_run() {
  for former in "$record"/run.*."$1"*; do :; done
  if [ -e "$former" ]; then
    name=${former##*/run.}
    number=${name%%.*}
  else
    for latest in "$record"/run.[1-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9].*; do :; done
    name=10000000
    [ ! -e "$latest" ] || name=${latest##*/run.}
    number=$((${name%%.*} + 1))
  fi
  name=run.$number.$1$2
  put "$record" "$name" "$3" || return
  [ ! -e "$former" ] || [ "$former" = "$record/$name" ] || drop "$former"
}
