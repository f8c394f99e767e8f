# shellcheck shell=sh disable=SC2154 # releases.py sets $app and $home, and a transaction $record
#
# The host's side of releases.py. A version is a folder with a link to a release and the
# settings that it runs with. Versions are named by number, and `next` is the staged one.

# linked NAME prints where a link below $home leads, or nothing.
linked() { readlink "$home/$1" || true; }
point() { ln -sfn "$2" "$home/.link" && mv -T "$home/.link" "$home/$1"; }
release_of() { linked "$1/release" | sed 's|.*/||'; }
newest_first() { find "$home/versions" -mindepth 1 -maxdepth 1 -printf 'versions/%f\n' 2>/dev/null | sort -t / -k 2nr; }
staged_is_active() { diff -rq --no-dereference "$home/next/" "$home/active/" >/dev/null 2>&1; }

# An attempt that fails before it comes to the switch leaves nothing to go back from.
begin_attempt() { [ ! -e "$home/active/release" ] || touch "$home/attempt"; }
end_attempt() { rm -f "$home/attempt"; }
way_back() { if [ -e "$home/attempt" ]; then linked active; else linked previous; fi; }

invocation() { systemctl show --value -p InvocationID "$app.service"; }
running() { systemctl -q is-active "$app.service"; }
health_url() { cat "$home/active/health"; }
answers() { curl -qfsSg --noproxy '*' --max-time 5 -o /dev/null "$@" -- "$(health_url)"; }
# A port of up to three digits is a proxy's, whose other backends may well answer.
answered_on_this_host() { answers -w '%{remote_ip} %{local_ip} %{remote_port} %{exitcode}\n' 2>/dev/null | grep -qE '^(\S+) \1 [0-9]{4,} 0$'; }
healthy() { running && { [ -z "$(health_url)" ] || answers; }; }

# restart succeeds once the active version answers, or has run for three seconds if it has no health URL.
restart() {
  systemctl daemon-reload
  systemctl stop "$app.service"
  answered_on_this_host && taken=true || taken=false
  systemctl start "$app.service" || return 1
  ! $taken || { echo "another program answers at $(health_url); choose another PORT" && return 1; }
  started=$(invocation)
  deadline=$(($(date +%s) + timeout))
  [ -n "$(health_url)" ] || sleep 3
  until complaint=$(healthy 2>&1); do
    if ! running || [ "$(invocation)" != "$started" ]; then break; fi
    if [ "$(date +%s)" -ge $deadline ]; then
      echo "release $(release_of active) did not answer at $(health_url) within $timeout seconds: $complaint"
      return 1
    fi
    sleep 0.3
  done
  running && [ "$(invocation)" = "$started" ] && return
  echo "release $(release_of active) exited as soon as it had started"
  return 1
}

activate_staged() {
  if ! staged_is_active; then
    [ ! -L "$home/active" ] || point previous "$(linked active)" || return
    latest=$(newest_first | sed -n '1s|.*/||p')
    version=versions/$((${latest:-0} + 1))
    echo "$version" >"$record/added" && mkdir -p "$home/versions" && cp -a "$home/next" "$home/$version" &&
      sync "$home/$version/env" "$home/$version/start" && point active "$version" || return
  fi
  end_attempt
  restart
}

save_active() { linked active >"$record/active"; }

restore_active() {
  before=$(cat "$record/active")
  if [ -n "$before" ]; then point active "$before"; else rm -f "$home/active"; fi
  [ ! -s "$record/added" ] || rm -rf "${home:?}/$(cat "$record/added")"
  if [ -z "$before" ]; then
    systemctl stop "$app.service" 2>/dev/null || true
    systemctl daemon-reload
    echo "there is no earlier release, so $app is stopped"
  else
    restart && echo "release $(release_of active) is active again"
  fi
}

# surplus KEEP prints the versions beyond the newest few, and the releases that only those need.
surplus() {
  kept=$(newest_first | head -n "$1" && linked active && linked previous)
  newest_first | grep -vxF -e "$kept" || true
  needed=$(for version in next $kept; do release_of "$version"; done)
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
