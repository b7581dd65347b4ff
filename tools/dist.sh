#!/bin/sh
# Usage: dist.sh FOLDER OS/ARCH...
# Writes an archive for each platform, the npm tarball and their checksums. `make dist` builds the assets first.
set -eu

mkdir -p "$1"
out=$(cd "$1" && pwd)
shift
version=$(node -p 'require("./package.json").version')
commands='./cmd/devserver ./cmd/arbiter'
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# notices prints the licences of what the binaries contain.
notices() {
	modules='{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}'
	{
		echo "Go $(go env GOROOT)"
		go list -C tools/tinygo -f "$modules" github.com/tinygo-org/tinygo/goenv
		go list -tags embed -deps -f "$modules" $commands
		GOOS=js GOARCH=wasm go list -deps -f "$modules" ./wasm/...
	} | sort -u | while read -r module folder; do
		printf '\n==== %s\n\n' "$module"
		find "$folder" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'notice*' \) -exec cat {} +
	done
}

for platform; do
	name=tabonce-$version-${platform%/*}-${platform#*/}
	echo "$name"
	(
		export GOOS="${platform%/*}" GOARCH="${platform#*/}" CGO_ENABLED=0
		go build -tags embed -trimpath -ldflags='-s -w' -o "$stage/$name/" $commands
		notices >"$stage/$name/THIRD_PARTY_LICENSES"
	)
	cp -R LICENSE ./*.md docs "$stage/$name"
	rm -f "$stage/$name"/docs/*.go "$out/$name.zip"
	case $platform in
	windows/*) (cd "$stage" && zip -qr "$out/$name.zip" "$name") ;;
	*) tar -C "$stage" -czf "$out/$name.tar.gz" "$name" ;;
	esac
done

npm pack --silent --pack-destination "$out"
cd "$out"
shasum -a 256 "tabonce-$version"[.-]* >SHA256SUMS
