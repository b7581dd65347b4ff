#!/bin/sh
# Usage: fuzz.sh DURATION
# Runs each fuzz target in turn, since go test takes only one at a time.
set -eu

targets=$(grep -rEo --include='*_test.go' --exclude-dir=node_modules '^func Fuzz[A-Za-z0-9_]*' . | sed 's/:func /:/')
for target in $targets; do
	echo "$target"
	go test -run '^$' -fuzz "^${target#*:}\$" -fuzztime "$1" -fuzzminimizetime 5x "$(dirname "${target%:*}")"
done
