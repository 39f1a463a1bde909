# `make ARGS="--variants fleet"` runs the benchmark; `make ARGS=--help` lists the flags.
# It measures ../bin/gaugehouse, which the root Makefile builds.

TOOLS := $(abspath ../.tools)
PEERS := $(TOOLS)/victoria-metrics $(TOOLS)/prometheus

.PHONY: run peers test

run: $(PEERS)
	go build -o $(TOOLS)/bench .
	$(TOOLS)/bench $(ARGS)

peers: $(PEERS)

test:
	go test ./...

# Service discovery is most of Prometheus's build and plays no part here.
$(TOOLS)/prometheus: TAGS := remove_all_sd

$(PEERS): $(TOOLS)/%: peers/%/go.mod peers/%/go.sum
	go build -C peers/$* -tags '$(TAGS)' -o $@ tool
	touch $@
