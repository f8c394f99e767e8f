#compdef nopy
# Completion for nopy in zsh. Load it after compinit with: source <(nopy completion zsh)
_nopy() {
  local -a candidates
  candidates=(${(f)"$(${(Q)words[1]} __complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)"})
  if (( ${#candidates} == 0 )); then
    _files
    return
  fi
  compadd -S '' -- ${(M)candidates:#*[=/]}
  compadd -- ${candidates:#*[=/]}
  return 0
}
if [[ $funcstack[1] == _nopy ]]; then _nopy "$@"; else compdef _nopy nopy; fi
