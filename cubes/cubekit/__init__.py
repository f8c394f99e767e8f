"""What pyinfra lacks, for any cube to import. README.md has an example.

login        become_root, as_user: who runs the operations
shell        script, output, succeeds, ensure, require: a tool that pyinfra has no operation for
files        edit_file, remove_file: an atomic write that follows links and keeps a secret off the host's /tmp
apt          packages, repository and their removal: apt that waits for its locks and takes all of its spellings
transaction  transaction: a change that the host undoes unless it is applied and proven
users        accounts, groups, passwords and keys

The other modules hold what sibling cubes share.
"""
