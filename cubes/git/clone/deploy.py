"""Clone a git repository, or update the clone.

`git.repo` would merge where it cannot fast-forward, and count every pull as a change.
"""

from clone_place import clone_folder, require_no_other_clone
from cubekit.apt import packages
from cubekit.login import as_user, become_root
from cubekit.shell import ensure, script
from cubekit.users import require_user
from pyinfra.context import host

# The token reaches git from standard input, through a credential helper that stores nothing.
WITH_TOKEN = """
    IFS= read -r NOPY_GIT_TOKEN
    export NOPY_GIT_TOKEN
    answer='!f() { echo "password=$NOPY_GIT_TOKEN"; }; f'
    git() { command git -c credential.helper= -c "credential.helper=$answer" -c credential.username=git "$@"; }
"""
# Sets $ref to the full name of the branch or tag, and $commit to where it points.
LOOK_UP = """
    export GIT_TERMINAL_PROMPT=0
    refs=$(git ls-remote --symref -- "$repo")
    target() { echo "$refs" | awk -v ref="$1" '$2 == ref || $2 == ref "^{}" { id = $1 } END { print id }'; }
    if [ -z "$branch" ]; then
        ref=$(echo "$refs" | awk '$1 == "ref:" && $3 == "HEAD" { print $2 }')
    elif [ -n "$(target "refs/heads/$branch")" ]; then
        ref=refs/heads/$branch
    else
        ref=refs/tags/$branch
    fi
    commit=$(target "$ref")
    [ -n "$commit" ] || { echo "$repo has no branch or tag ${branch:-to start from}" >&2; exit 1; }
    name=${ref#refs/*/}
"""
CURRENT = """
    test -e "$folder/.git"
    cd "$folder"
    test "$(git rev-parse HEAD)" = "$commit"
    case $ref in refs/heads/*) test "$(git symbolic-ref HEAD)" = "$ref" ;; esac
"""
UPDATE = """
    [ -e "$folder/.git" ] || git clone -q --branch "$name" -- "$repo" "$folder"
    cd "$folder"
    case $ref in
    refs/heads/*)
        git fetch -q origin "+$ref:refs/remotes/origin/$name"
        git show-ref -q --verify "$ref" || git branch -q --track "$name" "refs/remotes/origin/$name"
        git switch -q "$name"
        git merge -q --ff-only "refs/remotes/origin/$name"
        [ "$(git rev-parse HEAD)" = "$(git rev-parse "refs/remotes/origin/$name")" ] ||
            { echo "$folder has commits that $repo lacks; push or drop them" >&2; exit 1; }
        ;;
    *)
        git fetch -q origin "+$ref:$ref"
        git switch -q --detach "$ref"
        ;;
    esac
"""

user: str = host.data.USER
repo: str = host.data.REPO
branch: str = host.data.BRANCH
token: str = host.data.GIT_TOKEN or ""
folder = clone_folder(repo, host.data.APP)

become_root()
account = require_user(user)
packages(name="Install git", names=["git", "ca-certificates", "openssh-client"])
require_no_other_clone(user, repo, folder)
if folder.startswith("/") and not folder.startswith(f"{account.home}/"):
    # Not files.directory, which would hand a folder that is there already to the user.
    ensure(
        name=f"Create {folder}",
        do=script('install -d -o "$owner" -g "$(id -g "$owner")" "$folder"', owner=user, folder=folder),
        unless=script('test -e "$folder"', folder=folder),
    )
look_up = (WITH_TOKEN if token else "") + LOOK_UP
ensure(
    name=f"Check out {branch or 'the default branch'} in {folder}",
    do=script(look_up + UPDATE, repo=repo, folder=folder, branch=branch),
    unless=script(look_up + CURRENT, repo=repo, folder=folder, branch=branch),
    _stdin=token,
    **as_user(user),
)
