# Completion for nopy in fish. Load it with: nopy completion fish | source
function __nopy_candidates
    set -l words (commandline -opc)
    set -l current (commandline -ct | string unescape)
    set -l candidates (command $words[1] __complete $words[2..] "$current" 2>/dev/null)
    if set -q candidates[1]
        printf '%s\n' $candidates
    else
        __fish_complete_path "$current"
    end
end
complete --command nopy --no-files --arguments '(__nopy_candidates)'
