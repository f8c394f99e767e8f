# shellcheck shell=sh
# A step gets its own secrets, and inherits none. forget_secrets NAME... keeps those.
forget_secrets() {
  # shellcheck disable=SC2154 # the script sets it
  for name in $(env | LC_ALL=C grep -E "^($private)=" | LC_ALL=C cut -d= -f1); do
    case " $* " in *" $name "*) ;; *) unset "$name" ;; esac
  done
}
