"""What the built-in cubes share.

A cube describes a state with `ensure`, `file`, `packages` and `service`, and
guards it with `require`. Each looks at the host first and runs a command only
when something differs, which is what makes a second run unchanged.
"""
