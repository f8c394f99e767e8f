# shellcheck shell=sh
# Escapes a secret for a JSON string, which pyinfra reads back exactly.
json() {
  TEXT=$1 LC_ALL=C awk 'BEGIN {
    for (i = 1; i < 32; i++) escaped[sprintf("%c", i)] = sprintf("\\u%04x", i)
    escaped["\""] = "\\\""; escaped["\\"] = "\\\\"; text = ENVIRON["TEXT"]
    for (i = 1; i <= length(text); i++) { c = substr(text, i, 1); printf "%s", (c in escaped) ? escaped[c] : c }
  }'
}
