PREFIX ?= /usr/local
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)

# No C compiler is needed: the embedded ClickHouse is loaded without cgo.
export CGO_ENABLED ?= 0

FUZZTIME ?= 15s
AT_ONCE ?= 4

TOOLS := $(CURDIR)/.tools
GOLANGCI_VERSION := v2.15.0
GOLANGCI := $(TOOLS)/golangci-lint-$(GOLANGCI_VERSION)/golangci-lint
CONTROLLER_GEN_VERSION := v0.23.0
CONTROLLER_GEN := $(TOOLS)/controller-gen-$(CONTROLLER_GEN_VERSION)/controller-gen
MODULES := . bench e2e/stockcollector
# `outside` marks tests that need outside programs. `remove_all_sd` leaves
# service discovery, which is most of its build, out of Prometheus.
TAGS := outside,remove_all_sd

.PHONY: build run install bench test test-long test-all test-release test-cold test-shards test-cluster test-outside test-fuzz test-race lint

WEB := querysvc/ui/web
WEB_PACKAGES := $(WEB)/node_modules/.package-lock.json
WEB_BUILT := querysvc/ui/dist/web/index.html

build: $(WEB_BUILT)
	go build -ldflags '-X main.version=$(VERSION)' -o bin/gaugehouse ./cmd/gaugehouse

# The folders are listed too, since they change when a file is removed.
$(WEB_BUILT): $(WEB_PACKAGES) $(shell find $(WEB)/src) $(WEB)/index.html $(WEB)/vite.config.ts $(WEB)/tsconfig.json
	cd $(WEB) && npm run --silent build -- --logLevel warn

$(WEB_PACKAGES): $(WEB)/package-lock.json
	@command -v npm >/dev/null || { echo "Building the web UI needs Node.js 20.19 or later, with npm. 'go build ./cmd/gaugehouse' builds a server without it." >&2; exit 1; }
	cd $(WEB) && npm ci --include=dev

# It is not part of `build`, which so compiles no Kubernetes client.
.PHONY: operator
operator:
	go build -ldflags '-X main.version=$(VERSION)' -o bin/gaugehouse-operator ./cmd/gaugehouse-operator

run: build
	exec bin/gaugehouse serve $(ARGS)

install: build
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 bin/gaugehouse '$(DESTDIR)$(PREFIX)/bin/gaugehouse'

DIST ?= dist
.PHONY: dist
dist: build
	mkdir -p '$(DIST)'
	tar --owner=0 --group=0 --numeric-owner --sort=name --transform 's,^,gaugehouse-$(VERSION)/,' -czf \
		"$(DIST)/gaugehouse-$(VERSION)-$$(go env GOOS)-$$(go env GOARCH).tar.gz" bin/gaugehouse README.md docs api/openapi.yaml charts/gaugehouse

bench: build operator $(TOOLS)/kubernetes $(TOOLS)/prometheus-node-exporter
	go build -o '$(TOOLS)/converge' ./tenant-operator/kubetest/converge
	$(MAKE) -C bench ARGS='$(ARGS)'

# No result is cached: e2e tests a binary that go test cannot see. Many tests wait for disks and processes,
# so more run at once than there are cores. Vetting is left to `lint`.
TEST := go test -count=1 -timeout 60m -vet=off -parallel $(AT_ONCE)

# Each of these has a quicker relative in `test`.
LONG_KILLS := Kills|KillsDuringDeletes
LONG_DELETES := DeletesInTheLongTerm|DeletesReachEverySide|ExpiryFreesEverySide|DiscardedRawPointsInLookUpsAndDeletes|ADeleteOfRawPointsIsFinishedAfterARestart
LONG_MOVES := ExportThenImportGivesTheSameAnswers|ExportsOfAggregatedMetrics|AnswersDoNotMoveAcrossARestore|ARestoredServerHasEverySide
LONG_CLUSTERS := ClusterDoesWhatOneProcessDoes|OnScatteredShards|AShardIsAddedUnderLoad
LONG_READS := AgainstModelWithShortWindows|TextStaysDataInTheWholeLanguage|FiveMinutesOfEachHourComeFromRollups|AReadAcrossProjectsIsTheUnionOfTheirOwn
LONG_MODELS := ^TestAgainstModel$$/^(cold|partly_hot)$$|^TestLongTerm$$/^(rollups|rollups,_cached|a_cache_that_is_small)$$|^TestAggregatesAgainstModel$$/^(late|a_rule)
LONG := ^Test($(LONG_KILLS)|$(LONG_DELETES)|$(LONG_MOVES)|$(LONG_CLUSTERS)|$(LONG_READS))$$|$(LONG_MODELS)

# These two need only what `make run` needs. The slowest packages are named so that they start first.
test: build
	$(TEST) -p $(AT_ONCE) -skip '$(LONG)' ./internal/server ./e2e ./querysvc/promeval ./...
	$(MAKE) -C bench test

test-long: build
	$(TEST) -run '$(LONG)' ./internal/server ./e2e

# What CI runs. It takes only a part of the last three.
test-all: test test-long test-ui test-kubernetes test-outside test-fuzz test-race

# Every test, whole.
test-release: test test-long test-ui test-kubernetes test-outside test-fuzz test-race test-cold test-shards test-cluster test-faults

# Needs Chromium on PATH.
.PHONY: test-ui lint-ui
test-ui: build
	cd $(WEB) && npm test

lint: lint-ui
lint-ui: $(WEB_PACKAGES)
	cd $(WEB) && npm run lint

# `test` runs Prometheus's PromQL scripts on the hot store only.
test-cold:
	$(TEST) -run '^TestPrometheusScripts$$/cold' ./querysvc/promeval -cold-scripts

# Tests of the whole product again: on two shards, with each row on either at random, and on a cluster of roles.
# AGAIN=. runs all on shards. In a cluster some others look inside the one process, and fail.
AGAIN ?= ^Test(Cases|O7Delete|APointAfterADeletedOneIsABaseline|DeletesReachEverySide|PromQLOnAggregates|LookUpsShowAggregated.*|RollupsOutlivePoints|TraceIDs|GitLabListsMetrics|RemoteWriteNativeHistograms$(ALSO))$$
# A cluster may read a changed hour twice before its cache keeps it.
test-shards: ALSO := |TheCacheReadsOnlyWhatIsNew
test-shards test-cluster:
	$(TEST) -run '$(AGAIN)' ./internal/server -$(@:test-%=%)

# test-all brings about only some of the cluster's faults, and of the kills during exports and moves only those with a folder.
test-all: OUTSIDE := -short -skip '^TestOutsideKillsDuring(AMove|ExportsToABucket)$$'
test-outside: $(TOOLS)/debian/victoria-metrics $(TOOLS)/prometheus-node-exporter $(TOOLS)/alertmanager $(TOOLS)/weed $(TOOLS)/duckdb
	$(MAKE) -C bench '$(TOOLS)/prometheus'
	go build -C e2e/stockcollector -tags $(TAGS) -o '$(TOOLS)/stockcollector' .
	PATH='$(TOOLS)':'$(TOOLS)/debian':"$$PATH" $(TEST) -tags $(TAGS) -run '^TestOutside' $(OUTSIDE) ./e2e ./internal/server

# The chart, and the operator on a real API server.
.PHONY: test-kubernetes
test-kubernetes: build operator $(TOOLS)/kubernetes
	PATH='$(TOOLS)/kubernetes/bin':"$$PATH" $(TEST) -p 1 -tags $(TAGS) -run '^TestOutside' ./charts ./tenant-operator

# A full disk, silent clients, and ten minutes without ClickHouse.
.PHONY: test-faults
test-faults: build
	$(TEST) -tags $(TAGS) -run '^TestFault' ./e2e

# `test` runs the seeds of every fuzzer. test-all fuzzes only the decoders of writes.
FUZZ ?= [A-Za-z0-9_]*
test-all: FUZZ := (Scanner|Walker|Decoder)
test-fuzz:
	grep -rEo --include='*_test.go' --exclude-dir='.?*' --exclude-dir=node_modules '^func Fuzz$(FUZZ)' . | while IFS=': ' read -r file _ name; do \
		go test -C "$${file%/*}" -vet=off -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1s || exit; \
	done

# The race detector needs a C compiler. It would not see into the processes that e2e starts,
# and the longest comparisons spend their time in ClickHouse.
# The tests of the operator's decisions and of the chart start no goroutines.
# Clusters run apart, as roles that are starved of CPU take each other to be down.
LONGEST := ^TestAgainstModel$$/^cold$$|^TestLongTerm$$/^rollups$$|^Test(DeletesInTheLongTerm|PrometheusScripts|TextStaysDataInTheWholeLanguage|AnswersDoNotMoveAcrossARestore)$$
RACED = $$(go list ./... | grep -Ev '/e2e$$|/charts$$|-operator|/internal/server$$')
RACE = CGO_ENABLED=1 go test -race -timeout 40m -vet=off
SERVER_RACES ?= .
# test-all takes the packages, and the tests of the whole server, in which callers act at once.
test-all: RACED := ./collector/... ./ingester ./ingester/buffer ./ingester/hot ./internal/cluster/... ./internal/control ./internal/coverage ./querysvc/admission ./querysvc/rules/...
test-all: LONGEST := $(LONGEST)|$(LONG)
test-all: SERVER_RACES := While|UnderLoad|Cancels|Stops|Cache
test-race:
	$(RACE) -p $(AT_ONCE) -parallel $(AT_ONCE) -skip '$(LONGEST)' $(RACED)
	$(RACE) -parallel $(AT_ONCE) -run '$(SERVER_RACES)' -skip '$(LONGEST)|^TestCluster' ./internal/server
	$(RACE) -parallel 2 -run '^TestCluster' -skip '$(LONGEST)' ./internal/server

# Compiles ahead of test-race.
.PHONY: build-race
build-race:
	CGO_ENABLED=1 go build -race ./internal/server

# The build checks the types of the source alone.
lint: $(GOLANGCI)
	status=0; for module in $(MODULES); do \
		go build -C $$module -tags $(TAGS) -o /dev/null ./... || status=1; \
		(cd $$module && '$(GOLANGCI)' run --build-tags $(TAGS)) || status=1; \
	done; exit $$status

# The operator's deep copies, CRD and RBAC rules. Rules' thresholds are floats, which it calls dangerous.
GENERATE = '$(CONTROLLER_GEN)' paths=./tenant-operator/api/... paths=./tenant-operator/controller \
	object crd:allowDangerousTypes=true rbac:roleName=gaugehouse-operator \
	output:object:dir=$(1)/tenant-operator/api/v1alpha1 output:crd:dir=$(1)/charts/gaugehouse/crds output:rbac:dir=$(1)/charts/gaugehouse/generated

.PHONY: generate check-generated
generate: $(CONTROLLER_GEN)
	$(call GENERATE,.)

lint: check-generated
check-generated: $(CONTROLLER_GEN)
	rm -rf .tools/generated
	$(call GENERATE,.tools/generated)
	cd .tools/generated && for file in $$(find . -type f); do \
		diff -u "../../$$file" "$$file" || { echo "$$file is out of date: run make generate." >&2; exit 1; }; \
	done

$(CONTROLLER_GEN):
	GOBIN='$(@D)' go install sigs.k8s.io/controller-tools/cmd/controller-gen@$(CONTROLLER_GEN_VERSION)

$(GOLANGCI):
	GOBIN='$(@D)' go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)

# Debian's would have to be installed: it reads its templates from /usr/share.
$(TOOLS)/alertmanager: e2e/alertmanager/go.mod e2e/alertmanager/go.sum
	go build -C e2e/alertmanager -o '$@' tool
	touch '$@'

# SeaweedFS, as the S3 server: the one on PATH, or else conda-forge's.
$(TOOLS)/weed:
	mkdir -p '$(TOOLS)'
	if found=$$(command -v weed); then ln -sf "$$found" '$@'; elif command -v micromamba >/dev/null; then \
		micromamba create -q -y -p '$@.files' --override-channels -c conda-forge seaweedfs && ln -sf '$@.files/bin/weed' '$@'; \
	else echo "The tests of tiers need SeaweedFS's weed, or micromamba to install it, on PATH." >&2; exit 1; fi

# etcd, the API server, the controller manager and Helm: the folder of the API server on PATH, or else conda-forge's.
$(TOOLS)/kubernetes:
	mkdir -p '$(TOOLS)'
	if found=$$(command -v kube-apiserver); then mkdir '$@' && ln -s "$$(dirname "$$found")" '$@/bin'; elif command -v micromamba >/dev/null; then \
		micromamba create -q -y -p '$@.files' --override-channels -c conda-forge kubernetes-server=1.34.3 kubernetes-helm etcd && ln -sfn '$@.files' '$@'; \
	else echo "The operator's tests and benchmark need kube-apiserver, kube-controller-manager, etcd and helm, or micromamba to install them, on PATH." >&2; exit 1; fi

# A second reader of the lake's files, found in the same way.
$(TOOLS)/duckdb:
	mkdir -p '$(TOOLS)'
	if found=$$(command -v duckdb); then ln -sf "$$found" '$@'; elif command -v micromamba >/dev/null; then \
		micromamba create -q -y -p '$@.files' --override-channels -c conda-forge duckdb-cli && ln -sf '$@.files/bin/duckdb' '$@'; \
	else echo "The tests of the lake need duckdb, or micromamba to install it, on PATH." >&2; exit 1; fi

# The one on PATH, or else Debian's. That is only unpacked: installing it starts a service on every interface.
$(TOOLS)/prometheus-node-exporter:
	mkdir -p '$(TOOLS)'
	if found=$$(command -v prometheus-node-exporter || command -v node_exporter); then ln -sf "$$found" '$@'; else \
		cd '$(TOOLS)' && apt-get download $(@F) && dpkg-deb --extract $(@F)_*.deb $(@F).files && \
		mv $(@F).files/usr/bin/$(@F) . && rm -r $(@F).files $(@F)_*.deb; \
	fi

# Debian's, likewise unpacked, which spares the tests a build. They prefer the benchmark's, if that is there.
$(TOOLS)/debian/victoria-metrics:
	mkdir -p '$(@D)'
	if found=$$(command -v $(@F)); then ln -sf "$$found" '$@'; else \
		cd '$(@D)' && apt-get download $(@F) && dpkg-deb --extract $(@F)_*.deb $(@F).files && \
		mv $(@F).files/usr/bin/$(@F) . && rm -r $(@F).files $(@F)_*.deb; \
	fi
