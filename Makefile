# `make run` needs only Go and make. The other targets set up what they lack.
# docs/development.md describes the targets and their variables.

export BIN ?= bin
FUZZTIME ?= 2m
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

# The build finds its source by the path that it was compiled from, whatever GOFLAGS says.
ASSETS = go run -trimpath=false ./cmd/assets $(if $(QUICK),-quick)
NODE_TEST = node --test --test-reporter=spec
NODE_MODULES = node_modules/.package-lock.json
GOLANGCI = $(CURDIR)/bin/tools/golangci-lint
WASMTEST = bin/tools/wasmbrowsertest
TINYGO = $(CURDIR)/bin/tools/tinygo
CADDY = bin/tools/caddy
# The packages with a file that matches $(1) and builds only for the browser.
js_packages = $(sort $(dir $(shell grep -rlE '^//go:build js' --include='$(1)' --exclude-dir=node_modules --exclude-dir=bin .)))

.PHONY: run assets build dist test test-go test-wasm test-web test-small test-install lint format fuzz bench soak picture clean
.NOTPARALLEL:

run: build
	$(BIN)/devserver $(ARGS)

# Through the environment, this also reaches the build that `npm pack` starts.
export TABONCE_TINYGO = $(if $(SMALL),$(TINYGO))

assets: $(TABONCE_TINYGO)
	$(ASSETS) -o internal/command/site/built/library
	$(ASSETS) -o internal/command/site/built/demo -demo

build: assets
	go build -tags embed -o $(BIN)/ ./cmd/devserver ./cmd/arbiter

dist: SMALL = 1
dist: $(TINYGO) assets need-node need-zip
	tools/dist.sh $(or $(DIST),dist) $(PLATFORMS)

test: test-go test-wasm test-web

test-go: need-cc need-postgres need-pgbouncer
	go test -race -count=1 ./...

test-wasm: build $(WASMTEST) $(NODE_MODULES) need-chromium
	node web/test/harness/gotest.mjs $(ARGS) $(or $(PACKAGES),$(call js_packages,*_test.go))

test-web: build $(CADDY) $(NODE_MODULES) need-chromium need-firefox need-webkit need-nginx need-postgres need-git
	$(NODE_TEST) --test-concurrency=2 --test-timeout=400000 $(ARGS) $(or $(FILES),web/test/*.test.mjs)

# The suites of the JavaScript API again, on the small build, and those for it alone.
SMALL_SUITES = conformance exceptions helpers lifecycle lifecycle-engines loader loading local programs sharing storage small/overlay small/resources
test-small:
	$(MAKE) test-web SMALL=1 BIN=$(BIN)/small FILES="$(or $(FILES),$(SMALL_SUITES:%=web/test/%.test.mjs))"

test-install: build $(NODE_MODULES) need-chromium need-git
	$(NODE_TEST) $(ARGS) web/test/install/*.test.mjs

lint: $(GOLANGCI) $(NODE_MODULES)
	npx biome ci --error-on-warnings
	npx tsc
	npx tsc -p bench
	$(GOLANGCI) run ./...
	cd bench/load && $(GOLANGCI) run
	GOOS=js GOARCH=wasm $(GOLANGCI) run $(call js_packages,*.go)
	GOOS=js GOARCH=wasm $(GOLANGCI) run --build-tags memory ./wasm

format: $(GOLANGCI) $(NODE_MODULES)
	npx biome check --write
	$(GOLANGCI) fmt

fuzz:
	tools/fuzz.sh $(FUZZTIME)

picture: build $(NODE_MODULES) need-chromium
	node demo/page/picture.mjs

soak: assets $(CADDY) $(NODE_MODULES) need-chromium need-firefox need-webkit
	node bench/soak/soak.mjs $(ARGS)

# The tables are of the small build, and one sets it beside the other.
bench: $(NODE_MODULES) need-chromium need-firefox need-etcd need-postgres need-strace
	$(MAKE) build SMALL= BIN=$(BIN)/standard QUICK=1
	$(MAKE) build SMALL=1 BIN=$(BIN)/small
	go build -C bench/load -o $(abspath $(BIN))/small/bench
	BIN=$(BIN)/small node bench/bench.mjs $(ARGS)

clean:
	rm -rf bin dist internal/command/site/built

need-%:
	@tools/need.sh $*

$(NODE_MODULES): package-lock.json | need-node
	npm ci --ignore-scripts

# Each tool has a module of its own, which keeps it out of users' go.sum.
$(GOLANGCI): tools/lint/go.sum
	go build -C tools/lint -o $@ github.com/golangci/golangci-lint/v2/cmd/golangci-lint
	@touch $@

$(WASMTEST): tools/wasmtest/go.sum
	go build -C tools/wasmtest -o ../../$@ github.com/agnivade/wasmbrowsertest
	@touch $@

# Debian's Caddy is too old to close WebSockets on a reload.
$(CADDY): tools/caddy/go.sum tools/caddy/main.go
	go build -C tools/caddy -o ../../$@
	@touch $@

$(TINYGO): tools/tinygo/go.sum $(wildcard tools/tinygo/*.go) | need-llvm need-binaryen
	go build -C tools/tinygo -tags llvm22 -o $@
	@touch $@
