#!/bin/sh
# Obeys the newest leader, and ignores a late order from an older one.
newest=0
manetd subscribe orders | while read -r sender fence order; do
  case $fence in '' | *[!0-9]*) continue ;; esac
  if [ "$fence" -lt "$newest" ]; then
    echo "ignoring an old order from ${sender%:}"
  elif [ "$fence" -gt "$newest" ]; then
    newest=$fence
    echo "following ${sender%:}: $order"
  fi
done
