#!/bin/sh
# TinyGo runs this as its wasm-opt, with: --asyncify -Oz -g INPUT --output OUTPUT
[ "$1" = --version ] && exec wasm-opt --version
shift 3

# Asyncify makes a function able to wait, at about twice its size. It does so for
# every caller of an import or of a function value, which is nearly all. But no
# import waits, and nor do maps, panics, safejs's calls or the making of text.
never_wait='runtime.hashmap*,runtime._panic,*safejs/internal/catch.*,fmt.*,*fmt.pp*,*.Error$invoke,*.String$invoke'

# KEEP_NAMES=1 leaves the names of functions in, for a profile or a stack trace.
exec wasm-opt --asyncify --pass-arg=asyncify-ignore-imports --pass-arg=asyncify-removelist@"$never_wait" \
	-Oz --strip-producers --strip-target-features ${KEEP_NAMES:+-g} "$@"
