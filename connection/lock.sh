# shellcheck shell=sh
# The lock is a folder, since most systems let no account write to another's file in /tmp. A link in it names the holder.
# A run takes it exclusively, and then shares it among its own logins. So it lasts until the last of them has ended.

# nopy_flock -x or -s takes the lock on descriptor 9, or returns 1.
nopy_flock() {
  if command -v flock >/dev/null; then flock -n "$1" 9; else perl -e 'flock(STDIN, $ARGV[0] eq "-s" ? 5 : 6) or exit 1' -- "$1" <&9; fi
}

# nopy_holder_is TOKENS
nopy_holder_is() {
  nopy_holder=$(readlink "$nopy_dir/holder")
  case " $1 " in *" ${nopy_holder%% *} "*) ;; *) return 1 ;; esac
}

# nopy_acquire HOLDER TOKENS looks at the holder again at its end, since a lock may be free for a moment while it changes its kind.
nopy_acquire() {
  nopy_flock -x
  case $? in
  0) ln -sfn "$1" "$nopy_dir/holder" || return 2 ;;
  1) nopy_holder_is "$2" || return 1 ;;
  *) return 2 ;;
  esac
  nopy_flock -s && nopy_holder_is "$2"
}

# nopy_lock NAME HOLDER TOKENS prints the holder. It returns 1 unless that has one of the tokens and shares the lock.
nopy_lock() {
  nopy_dir=/tmp/nopy-lock-$1 nopy_holder=
  [ -d "$nopy_dir" ] || (umask 0 && mkdir "$nopy_dir") 2>/dev/null
  if [ -L "$nopy_dir" ] || [ ! -d "$nopy_dir" ] || [ ! -r "$nopy_dir" ]; then
    echo "$nopy_dir is not a folder that this account can read" >&2
    return 2
  fi
  exec 9<"$nopy_dir"
  nopy_acquire "$2" "$3"
  nopy_status=$?
  [ $nopy_status = 0 ] || exec 9<&-
  printf '%s\n' "$nopy_holder"
  return $nopy_status
}

# nopy_secure LOOP NAME leaves the commands to a new shell, so that no daemon inherits the lock.
# This one keeps it until that one has ended, and so until its last command has, whatever becomes of nopy.
nopy_secure() {
  trap : HUP INT QUIT TERM
  sh -c "$1" "$2" 9<&-
  exit
}
