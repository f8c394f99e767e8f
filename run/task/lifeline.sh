# shellcheck shell=sh
# Runs a service behind a login. nopy holds the input open, so its end means that the login is gone, and ends the service.
exec 9<&0 </dev/null
{
  read -r _ <&9
  trap '' TERM
  kill -s TERM 0
  sleep 2
  kill -s KILL 0
} >/dev/null 2>&1 &
exec "$@" 9<&-
