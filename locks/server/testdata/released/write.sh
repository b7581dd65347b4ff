#!/bin/sh
# Usage: write.sh
# Has the first release write the stores in this folder, for released_test.go. It needs PostgreSQL and pg_dump.
# Never write them with later code: they stand for what users have on disk.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
source=$(mktemp -d)
trap 'rm -rf "$source"' EXIT
git -C "$here/../../../.." archive e4d1c5d | tar -x -C "$source"
cp -R "$here/write" "$source/locks/write"
rm -f "$here"/*.db
go run -C "$source" ./locks/write "$here"
npx biome format --write "$here"
