# shellcheck shell=sh disable=SC2154 # releases.py sets $app, $home and what a cube passes, and a transaction $record
#
# The host's side of releases.py, which sends only the functions that a command needs: so write each on one
# line, or end it with a brace on a line of its own, and put no command outside them. A transaction ignores SIGPIPE,
# so a command whose output `head` cuts short would complain: use `sed -n`.
#
# A version is a folder with a link to a release and the settings that it runs with.
# Its notes, .labels and .secrets, do not affect what runs. In $home:
#
#   versions/N  each version that was activated
#   next        the staged version
#   shipped     a copy of the one that was staged with ACTIVATE=false, for `run`
#   active      a link to a version
#   previous    a link to the version before that of the last successful deploy
#   undo        the run that made the last switch, where active and previous led before it, the version that it added, and the staging then

# linked NAME prints where a link below $home leads, or nothing.
linked() { readlink "$home/$1" || true; }
# point NAME TARGET replaces a link, or removes it if there is no target.
point() { if [ -n "$2" ]; then ln -sfn "$2" "$home/.link" && mv -T "$home/.link" "$home/$1"; else rm -f "$home/$1"; fi; }
contents() { cat "$@" 2>/dev/null || true; }
# write PATH MODE replaces a file with the input, unless it is the same.
write() { (umask 077 && cat >"$home/.new") && chmod "$2" "$home/.new" && if cmp -s "$home/.new" "$1"; then rm "$home/.new"; else sync "$home/.new" && mv -T "$home/.new" "$1"; fi; }
release_of() { linked "$1/release" | sed 's|.*/||'; }
newest_first() { find "$home/versions" -mindepth 1 -maxdepth 1 -printf 'versions/%f\n' 2>/dev/null | sort -t / -k 2nr; }
same() { one=$1 other=$2 && shift 2 && diff -rq --no-dereference -x '.*' "$@" "$home/$one/" "$home/$other/" >/dev/null 2>&1; }
staged_is_active() { same next active; }

## Environments

# variables VERSION prints each assignment, which may span lines, with a NUL after it.
variables() { LC_ALL=C grep -szoP '(?m)^\w+="([^"\\]++|\\.)*+"\n' "$home/$1/env" || true; }
named() { LC_ALL=C grep -zE "$@" || true; }
port_of() { variables "$1" | named '^PORT=' | tr -cd 0-9; }
secrets_pattern() { echo "^($(contents "$home/$1/.secrets" "$home/$2/.secrets" | xargs | tr ' ' '|'))="; }
plain_digest() { variables "$1" | named -v "$2" | sha256sum; }

# alike VERSION VERSION succeeds if at most their secrets differ.
alike() {
  pattern=$(secrets_pattern "$1" "$2")
  same "$1" "$2" -x env && [ "$(plain_digest "$1" "$pattern")" = "$(plain_digest "$2" "$pattern")" ]
}

# A line of another form, which somebody has added, would be lost.
is_understood() { [ "$(variables "$1" | tr -d '\0' | cksum)" = "$(sed '1{/^#/d}' "$home/$1/env" | cksum)" ]; }
can_take_secrets() { [ "$(secrets_pattern active "$1")" = '^()=' ] || { is_understood active && is_understood "$1"; }; }

# take_secrets VERSION gives it the active version's value of each variable that either calls secret.
take_secrets() {
  pattern=$(secrets_pattern active "$1")
  [ "$pattern" != '^()=' ] || return 0
  contents "$home/active/.secrets" "$home/$1/.secrets" | sort -u | write "$home/$1/.secrets" 644
  {
    sed -n '1{/^#/p}' "$home/active/env"
    { variables "$1" | named -v "$pattern" && variables active | named "$pattern"; } | LC_ALL=C sort -z -t = -k 1,1 | tr -d '\0'
  } | write "$home/$1/env" 600
}

## Programs

processes() { find "$home/$1/" -maxdepth 1 -name 'unit.*' -printf '%f\n' 2>/dev/null | sed 's/^unit\.//' | sort; }
units() { echo "$app.service" && processes active | sed "s/.*/$app-&.service/"; }
# installed prints the names of the processes that have a unit.
installed() { grep -ls "^ExecStart=.* $home/active/start\\." "/etc/systemd/system/$app-"*.service | sed "s|.*/$app-||; s|\\.service\$||" | sort; }
load_state() { systemctl show --value -p LoadState "$1"; }
names_are_free() { for name; do installed | grep -qxF "$name" || [ "$(load_state "$app-$name.service")" = not-found ] || return 1; done; }

units_are_installed() {
  [ "$(installed)" = "$(processes active)" ] || return 1
  for name in $(processes active); do
    cmp -s "$home/active/unit.$name" "/etc/systemd/system/$app-$name.service" && systemctl -q is-enabled "$app-$name.service" || return 1
  done
}

# stop_programs also removes the units of the processes, as the next version may have others.
stop_programs() {
  systemctl daemon-reload
  # shellcheck disable=SC2046 # one word a unit
  systemctl stop "$app.service" $(installed | sed "s/.*/$app-&.service/") 2>/dev/null || true
  for name in $(installed); do
    systemctl -q --no-reload disable "$app-$name.service"
    systemctl reset-failed "$app-$name.service" 2>/dev/null || true
    rm "/etc/systemd/system/$app-$name.service"
  done
}

install_units() {
  for name in $(processes active); do
    install -m 644 "$home/active/unit.$name" "/etc/systemd/system/$app-$name.service" &&
      systemctl -q --no-reload enable "$app-$name.service" || return 1
  done
  systemctl daemon-reload
}

## Health

# programs prints each unit with its main process, or with 0.
programs() { for unit in $(units); do echo "$unit:$(systemctl show --value -p MainPID "$unit")"; done; }
# exited PROGRAMS prints the units of those that have ended.
exited() { for program in $1; do [ -d "/proc/${program#*:}" ] || echo "${program%:*}"; done; }
# Clock ticks from the boot to a process's start. Unlike the date, they never jump.
start_of() { sed 's/.*) //' "/proc/$1/stat" 2>/dev/null | cut -d ' ' -f 20; }

# steady PROGRAMS waits until all are five seconds old, and fails if one ends first.
steady() {
  youngest=$(for program in $1; do start_of "${program#*:}"; done | sort -n | tail -n 1)
  while [ -z "$(exited "$1")" ]; do
    [ "$(start_of self)" -lt $((youngest + 5 * $(getconf CLK_TCK))) ] || return 0
    sleep 0.2
  done
  return 1
}

health_url() { cat "$home/active/health"; }
answers() {
  [ ! -e "$home/active/health-host" ] || set -- -H "Host: $(cat "$home/active/health-host")" "$@"
  [ -z "$(health_url)" ] || curl -qfsSg --noproxy '*' --max-time 5 -o /dev/null "$@" -- "$(health_url)"
}
# A port of up to three digits is a proxy's, whose other backends may well answer.
answered_on_this_host() { answers -w '%{remote_ip} %{local_ip} %{remote_port} %{exitcode}\n' 2>/dev/null | grep -qE '^(\S+) \1 [0-9]{4,} 0$'; }
healthy() { units_are_installed && steady "$(programs)" && answers; }
# pending_unless COMMAND... prints whether a switch is due, given what tells that its version is active.
pending_unless() { if [ ! -d /var/lib/nopy-undo/pending ] && "$@" && healthy 2>/dev/null; then echo false; else echo true; fi; }

# restart succeeds once the active version is healthy.
restart() {
  stop_programs && install_units || return 1
  answered_on_this_host && taken=true || taken=false
  # shellcheck disable=SC2046 # one word a unit
  systemctl start $(units) || return 1
  ! $taken || { echo "another program answers at $(health_url); choose another PORT" && return 1; }
  started=$(programs)
  deadline=$(($(date +%s) + timeout))
  until complaint=$(answers 2>&1 && steady "$started" && answers 2>&1) || [ -n "$(exited "$started")" ]; do
    if [ "$(date +%s)" -ge $deadline ]; then
      echo "release $(release_of active) did not answer at $(health_url) within $timeout seconds: $complaint"
      return 1
    fi
    sleep 0.3
  done
  ended=$(exited "$started" | xargs)
  [ -z "$ended" ] || { echo "release $(release_of active) exited as soon as it had started: $ended" && return 1; }
}

## Notes

# label VERSION LABEL puts a label first. The earlier ones still name the version.
label() { [ -z "$2" ] || { printf '%s\n' "$2" && contents "$home/$1/.labels" | grep -vxF -e "$2" | sed -n 1,999p; } | write "$home/$1/.labels" 644; }
short() { sed -E 's/^([0-9a-f]{7})[0-9a-f]{33}([0-9a-f]{24})?$/\1/'; }
title() { { contents "$home/$1/.labels" && release_of "$1"; } | sed -n 1p | short; }
note_deploy() { label "$1" "$label" && printf %s "$secrets" | write "$home/$1/.secrets" 644; }

write_run() {
  write "$home/run" 755 <<END
#!/bin/sh
# Written by the cube app:release.
# Runs a command as $app, in the release that awaits its activation or else the active one, and with its environment.
set -e
[ \$# -gt 0 ] || { echo "usage: \$0 COMMAND..." >&2 && exit 2; }
cd -P $home/shipped 2>/dev/null || cd -P $home/active
set -- "\$PWD/env" "\$@"
cd -P release
set -a
. "\$1"
shift
exec /sbin/runuser -u $app -- "\$@"
END
}

withdraw_shipped() { rm -rf "$home/.shipped" && { [ ! -d "$home/shipped" ] || mv -T "$home/shipped" "$home/.shipped"; } && rm -rf "$home/.shipped"; }
run_uses_staged() { if [ -d "$home/shipped" ]; then same next shipped; else staged_is_active; fi; }
have_run_use_staged() { write_run && withdraw_shipped && cp -a "$home/next" "$home/.shipped" && mv -T "$home/.shipped" "$home/shipped"; }

# conclude ends each activation and rollback: `run` and `nopy status` then follow the active version.
conclude() {
  [ -d "$home/next" ] || return 0
  write_run && withdraw_shipped || return
  [ -d "$home/active" ] || { rm -f "/var/lib/nopy/status/$app" && return; }
  mkdir -p /var/lib/nopy/status
  printf '%s: %s is active\n' "$app" "$(title active)" | write "/var/lib/nopy/status/$app" 644
}

## Switching

save_active() { linked active >"$record/active" && way_back >"$record/previous" && contents "$home/undo" >"$record/undo-note"; }
staging() { find "$home/next/" -mindepth 1 -printf '%f %i %T@\n' | sort | cksum; }
note_undo() { printf '%s\n' "$run" "$(cat "$record/active")" "$(cat "$record/previous")" "$(contents "$record/added")" "$(staging)" | write "$home/undo" 644; }
undo_line() { contents "$home/undo" | sed -n "$1p"; }
# A resume is the same run. If it has staged something else, it is that which has failed, and not the earlier switch.
switched_in_this_run() { [ -n "$run" ] && [ "$(undo_line 1)" = "$run" ] && [ "$(undo_line 5)" = "$(staging)" ]; }

start_or_stop() {
  if [ -d "$home/active" ]; then restart && systemctl -q --no-reload enable "$app.service"; return; fi
  stop_programs
  systemctl reset-failed "$app.service" 2>/dev/null || true
  systemctl -q --no-reload disable "$app.service" 2>/dev/null || true
  systemctl daemon-reload
  echo "there is no earlier release, so $app is stopped"
}

# A new secret alone makes no new release, so it does not move the way back.
activate_staged() {
  before=$(linked active)
  if staged_is_active; then restart; return; fi
  latest=$(newest_first | sed -n '1s|.*/||p')
  way_back=$(cat "$record/previous")
  version=versions/$((${latest:-0} + 1))
  echo "$version" >"$record/added" && mkdir -p "$home/versions" && cp -a "$home/next" "$home/$version" && note_deploy "$version" &&
    find "$home/$version" -type f -exec sync {} + && point active "$version" && restart || return
  alike "$version" "$before" || way_back=$before
  point previous "$way_back" && note_undo && conclude
}

go_back() {
  if alike active "$1"; then restart; return; fi
  take_secrets "$1" && point active "$1" && restart && note_undo && conclude
}

undo_switch() { point active "$(undo_line 2)" && start_or_stop && point previous "$(undo_line 3)" && rm "$home/undo" && conclude; }

restore_active() {
  for name in active previous; do point $name "$(cat "$record/$name")"; done
  write "$home/undo" 644 <"$record/undo-note"
  [ ! -s "$record/added" ] || rm -rf "${home:?}/$(cat "$record/added")"
  conclude || true
  start_or_stop || return
  [ ! -d "$home/active" ] || echo "release $(release_of active) is active again"
}

## Finding a version

# Earlier cubes also moved `previous` for an attempt that failed, which left it on the newest version.
way_back() { if [ "$(linked previous)" = "$(newest_first | sed -n 1p)" ]; then newest_first | sed -n 2p; else linked previous; fi; }
versions() { for version in $(linked active) $(newest_first | grep -vxF "$(linked active)"); do [ ! -d "$home/$version/release" ] || echo "$version"; done; }

# matches TO prints "VERSION LABEL" for each label that is TO, or else starts with it. A folder's name has no label.
# Where versions share a name, the active one counts, or else the newest.
matches() {
  for version in $(versions); do
    contents "$home/$version/.labels" | sed "s|^|$version label |"
    echo "$version folder $(release_of "$version")"
  done | TO=$1 awk '
    { name = substr($0, length($1 $2) + 3); match_ = $1 " " ($2 == "label" ? name : "") }
    index(name, ENVIRON["TO"]) != 1 || seen[name]++ { next }
    length(name) == length(ENVIRON["TO"]) { found = match_ "\n"; exit }
    $2 == "label" { found = found match_ "\n" }
    END { printf "%s", found }'
}

# destination TO prints the version that a rollback goes to, or nothing unless there is just one.
destination() {
  if [ -n "$1" ]; then found=$(matches "$1" | cut -d ' ' -f 1 | sort -u); else found=$(way_back); fi
  [ ! -d "$home/$found/release" ] || echo "$found"
}

## Pruning

# surplus KEEP prints the versions beyond the newest few, and the releases that only those need.
surplus() {
  kept=$(newest_first | sed -n "1,$1p" && linked active && way_back && undo_line 2)
  newest_first | grep -vxF -e "$kept" || true
  needed=$(for version in next shipped $kept; do release_of "$version"; done)
  for release in "$home"/releases/*; do
    if [ -d "$release" ] && ! echo "$needed" | grep -qxF "${release##*/}"; then echo "releases/${release##*/}"; fi
  done
}

# A folder loses its name first, so that no half of a release is ever taken for the whole.
prune() {
  for folder in $(surplus "$1"); do
    rm -rf "$home/releases/.pruned"
    mv -T "$home/$folder" "$home/releases/.pruned"
  done
  rm -rf "$home/releases/.pruned"
}
