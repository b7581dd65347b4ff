# `make run` needs only Go and make. The other targets set up what they lack.

ASSETS = go run ./cmd/assets $(if $(QUICK),-quick)

.PHONY: run build assets

run: build
	bin/devserver $(ARGS)

assets:
	$(ASSETS) -o internal/site/built/library

build: assets
	go build -tags embed -o bin/ ./cmd/devserver
