#!/bin/sh
# Usage: transaction.sh begin ID [PATH...] | apply ID [commit] | commit ID | undo | watch
#
# The host's side of transaction.py. It lives in the record of the open transaction,
# beside the scripts save, apply and undo and the copies of the files.
set -eu
umask 077
home=/var/lib/nopy-undo
export record=$home/pending
patience=60
boot_unit=/etc/systemd/system/nopy-undo.service
boot_link=/etc/systemd/system/multi-user.target.wants/nopy-undo.service

# A change may cut the connection, and has to be finished or undone all the same.
trap '' HUP PIPE
cd /

lock() { exec 9>$home/lock && flock 9; }
unlock() { exec 9>&-; }
# Not the date, which jumps on a host that has just booted.
now() { cut -d . -f 1 /proc/uptime; }
restart_clock() { echo $(($(now) + patience)) >"$record/deadline"; }
run() { (umask 022 && exec sh "$record/$1") >>"$record/log" 2>&1 9>&-; }

# The record is made under another name, so that no half of one is ever undone.
begin() {
  [ ! -d "$record" ] || { echo 'another deploy is changing this host; wait for it' >&2 && exit 1; }
  record=$(dirname "$0")
  echo "$1" >"$record/id"
  shift
  mkdir "$record/files"
  for path; do
    path=$(readlink -m -- "$path")
    [ ! -e "$path" ] || cp -a --parents "$path" "$record/files"
    printf '%s\n' "$path"
  done >"$record/paths"
  run save || { cat "$record/log" >&2 && exit 1; }
  restart_clock
  rm -rf $home/undone
  mv -T "$record" $home/pending
  record=$home/pending

  if [ -d /run/systemd/system ]; then
    # A user who is locked out may well reboot the host.
    printf '[Unit]\nAfter=multi-user.target\n[Service]\nExecStart=/bin/sh %s/transaction.sh undo\n' "$record" >$boot_unit
    chmod 644 $boot_unit
    install -d "${boot_link%/*}"
    ln -sf $boot_unit $boot_link
    systemd-run --quiet --collect --description='Undo an unproven change of nopy' sh "$record/transaction.sh" watch
  else
    setsid sh "$record/transaction.sh" watch </dev/null >/dev/null 2>&1 9>&- &
  fi
}

# The record stays as "undone": its log says what happened.
undo() {
  [ -d "$record" ] || return 0
  while read -r path; do
    if [ -e "$record/files$path" ]; then
      cp -a "$record/files$path" "$path.nopy-undo" && mv -f "$path.nopy-undo" "$path"
    else
      rm -f "$path"
    fi || echo "cannot restore $path" >>"$record/log"
  done <"$record/paths"
  run undo </dev/null || echo 'a command of the undo failed' >>"$record/log"
  mv -T "$record" $home/undone
  rm -f $boot_link $boot_unit
}

require_open() {
  ! grep -qsxF "$1" "$record/id" || return 0
  # Operations may have gone on after the host gave up, so they are undone once more.
  if [ ! -d "$record" ] && grep -qsxF "$1" $home/undone/id; then
    mv -T $home/undone "$record"
    undo
  fi
  echo "the change was undone: the host had no word for $patience seconds, or another deploy started; try again" >&2
  exit 1
}

apply() {
  require_open "$1"
  if ! run apply; then
    undo
    cat $home/undone/log >&2
    echo 'the change was undone' >&2
    exit 1
  fi
  restart_clock
  [ $# = 1 ] || commit "$1"
}

commit() {
  require_open "$1"
  mv -T "$record" $home/undone
  rm -rf $boot_link $boot_unit $home/undone
  echo committed
}

watch() {
  while [ -d "$record" ]; do
    if [ "$(now)" -ge "$(cat "$record/deadline")" ]; then undo; else unlock && sleep 1 && lock; fi
  done
}

lock
"$@"
