# shellcheck shell=sh
# The lock is a folder, since most systems let no account write to another's file in /tmp. A link in it names the holder.

# nopy_flock -n takes the lock on descriptor 9, and -u gives it up.
nopy_flock() {
  if command -v flock >/dev/null; then flock "$1" 9; else perl -e 'flock(STDIN, $ARGV[0] eq "-u" ? 8 : 6) or exit 1' -- "$1" <&9; fi
}

# nopy_lock NAME HOLDER returns 1, and prints the holder, if another has the lock.
nopy_lock() {
  nopy_dir=/tmp/nopy-lock-$1
  [ -d "$nopy_dir" ] || (umask 0 && mkdir "$nopy_dir") 2>/dev/null
  if [ -L "$nopy_dir" ] || [ ! -d "$nopy_dir" ] || [ ! -r "$nopy_dir" ]; then
    echo "$nopy_dir is not a folder that this account can read" >&2
    return 2
  fi
  exec 9<"$nopy_dir"
  nopy_flock -n
  nopy_status=$?
  case $nopy_status in
  0) ln -sfn "$2" "$nopy_dir/holder" && return ;;
  1) readlink "$nopy_dir/holder" ;;
  esac
  exec 9<&-
  [ $nopy_status = 1 ] || return 2
  return 1
}

nopy_unlock() {
  rm -f "$nopy_dir/holder"
  exec 9<&-
}

# A busy shell would not notice that nopy has gone. So cat reads from nopy, and nopy_secure LOOP starts a new shell behind it.
nopy_secure() {
  { cat; nopy_flock -u; } 2>/dev/null | { sh -c "$1"; kill $$; } 9<&-
  exit
}
