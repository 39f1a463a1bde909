PREFIX ?= /usr/local
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)

# No C compiler is needed: the embedded ClickHouse is loaded without cgo.
export CGO_ENABLED ?= 0

.PHONY: build run install test test-all lint bench

build:
	go build -ldflags '-X main.version=$(VERSION)' -o bin/gaugehouse ./cmd/gaugehouse

run: build
	exec bin/gaugehouse serve $(ARGS)

install: build
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 bin/gaugehouse '$(DESTDIR)$(PREFIX)/bin/gaugehouse'

bench: build
	$(MAKE) -C bench ARGS='$(ARGS)'
