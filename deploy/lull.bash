# Bash completion for lull. Commands and options come from its own help.
# shellcheck shell=bash

# Offers the lines of standard input that begin with the word $1. They are never evaluated.
_lull_offer() {
  local line
  while IFS= read -r line; do
    printf -v line %q "$line"
    if [[ $line == "$1"* ]]; then COMPREPLY+=("$line"); fi
  done
}

_lull() {
  local program=$1 word=$2 before=$3 command=${COMP_WORDS[1]}
  COMPREPLY=()
  if [[ " ${COMP_WORDS[*]:1:COMP_CWORD-1} " == *" -- "* ]]; then
    return
  elif [[ $word == -* ]]; then
    ((COMP_CWORD > 1)) || command=--help
    _lull_offer "$word" < <("$program" "$command" --help 2>/dev/null |
      sed '/^Examples/,$d' | grep -o -- '--[a-z][a-z-]*' | sort -u)
  elif ((COMP_CWORD == 1)); then
    _lull_offer "$word" < <("$program" --help | sed -n '/^Examples/q; s/^  \([a-z]\+\)  .*/\1/p')
  elif [[ $before == --job || ($before == = && ${COMP_WORDS[COMP_CWORD-2]} == --job) ||
    $command == remove ]]; then
    _lull_offer "$word" < <("$program" jobs --names 2>/dev/null)
  fi
}

complete -o default -F _lull lull
