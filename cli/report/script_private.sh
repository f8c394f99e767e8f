# shellcheck shell=sh
# A step gets its own secrets, and inherits none. forget_secrets NAME... keeps those.
forget_secrets() {
  # shellcheck disable=SC2154 # the script sets it
  for name in $(env | grep -E "^($private)=" | cut -d= -f1); do
    case " $* " in *" $name "*) ;; *) unset "$name" ;; esac
  done
}
