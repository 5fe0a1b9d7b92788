#!/bin/sh
# Hands its arguments to the service, which waits outside the sandbox, and prints the answer.
desk=${0%/*}
id=$$$(date +%s)
printf '%s %s\n' "$id" "$(printf %s "$*" | tr '\n' ' ')" >>"$desk/requests" || exit
until [ -e "$desk/answer-$id" ]; do
  if [ -e "$desk/closed" ]; then
    echo "No more practice requests are answered. Finish your edit."
    exit 1
  fi
  sleep 0.1
done
cat "$desk/answer-$id"
