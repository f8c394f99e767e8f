# shellcheck shell=bash
# Completion for nopy in bash. Load it with: source <(nopy completion bash)
_nopy() {
  # Bash splits words at : = and @, which ids and hosts hold, so the line is split again here.
  local line=${COMP_LINE:0:COMP_POINT} words candidate
  # shellcheck disable=SC2162 # a backslash does escape a space
  read -a words <<<"$line"
  [[ $line == *[^\\]' ' ]] && words+=('')
  # Bash replaces only $2, the end of the word.
  local current=${words[${#words[@]} - 1]} end=${2//\\/}
  COMPREPLY=()
  while IFS= read -r candidate; do
    printf -v candidate %q "${candidate:${#current}-${#end}}"
    candidate=${candidate//\\,/,}
    [[ $candidate == "''" ]] && candidate=
    [[ $candidate == *[=/] ]] || candidate+=' '
    COMPREPLY+=("$candidate")
  done < <("$1" __complete "${words[@]:1}" 2>/dev/null)
}
complete -o nospace -o default -F _nopy nopy
