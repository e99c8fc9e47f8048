# shellcheck shell=bash
# What every example's run.sh shares. It builds manetd, unless $MANETD names one,
# and takes the lab down however the script ends.
set -euo pipefail
cd "$(dirname "$0")"

needs() {
  command -v "$1" >/dev/null || {
    echo "this example needs $1: install it, or put it on PATH" >&2
    exit 1
  }
}

work=$(mktemp -d)
log=$work/log
export MANETD_LAB=example-$$
finish() {
  rm -f "$log" # programs complain as their daemons go, and that is no part of the story
  [ ! -x "$work/manetd" ] || "$work/manetd" lab down 2>/dev/null
  rm -rf "$work"
}
trap finish EXIT

# step TEXT begins a part of the story. What was printed before it no longer counts for await.
step() {
  printf '\n== %s\n' "$*"
  : >"$log"
}

# lab ARG... is 'manetd lab'.
lab() { "$work/manetd" lab "$@"; }

# mesh GRAPH [FLAG...] starts real daemons, on a radio that loses some frames.
mesh() {
  if [ -n "${MANETD:-}" ]; then
    ln -s "$(cd "$OLDPWD" && realpath -e "$(command -v "$MANETD")")" "$work/manetd"
  else
    needs go
    step "Building manetd"
    go build -buildvcs=false -o "$work/manetd" manetd/cmd/manetd
  fi
  step "Starting the mesh $1"
  lab up --set radio.loss=0.02 --graph "$@"
}

# on NODE CMD... runs a program on a node, and prints each of its lines after the node's name.
on() {
  local line
  # The outer redirection hides the shell's own notice that a program was killed.
  { "$work/manetd" lab exec "$1" -- "${@:2}" 2>&1 | while IFS= read -r line; do
    [ -e "$log" ] || continue
    printf '%-7s %s\n' "$1:" "$line"
    printf '%s: %s\n' "$1" "$line" >>"$log"
  done; } 2>/dev/null
}

# await PATTERN waits until a program has printed a line that matches, as 'NODE: line'.
await() {
  local deadline=$((SECONDS + 60))
  until grep -qE "$1" "$log"; do
    if [ $SECONDS -ge $deadline ]; then
      echo "nothing printed '$1' within a minute" >&2
      exit 1
    fi
    sleep 0.1
  done
}
