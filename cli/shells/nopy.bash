# shellcheck shell=bash
# Completion for nopy in bash. Load it with: eval "$(nopy completion bash)"
_nopy() {
  # Bash splits words at : = and @, which ids and hosts hold, so the line is split again here.
  # xargs removes quotes and runs nothing that was typed. The dot keeps the last word when that is empty.
  local split word words=() candidate
  split=$(xargs printf '%s\n' <<<"${COMP_LINE:0:COMP_POINT}." 2>/dev/null) || return
  while IFS= read -r word; do words+=("$word"); done <<<"${split%.}"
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
