# shellcheck shell=sh
command -v pyinfra >/dev/null || { echo 'pyinfra is not on PATH' >&2; exit 1; }

# pyinfra exits 0 for an unknown host, an empty inventory and a script that
# exits early, so its output has to show that it got to the end.
judge_output() {
  stage=end code=1
  while IFS= read -r line; do
    case $stage:$line in
      *'nopy-exit '*) code=${line##* } && continue ;;
      *'--> Connecting to hosts'*) stage=connected ;;
      connected:*' Ready: '*) stage=loaded ;;
      loaded:*'--> Results:'*) stage=end ;;
      *'build complete, image ID: '*) echo "${line##* }" ;;
    esac
    printf '%s\n' "$line" >&2
  done
  [ "$stage:$code" = end:0 ]
}

pyinfra() {
  built=$({
    forget_secrets
    command pyinfra "$@" 2>&1 </dev/null
    echo "nopy-exit $?"
  } | judge_output) && image=${built:-$image}
}
