# Nothing here installs a system package or needs root.
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
LDFLAGS := -s -w -X highwater/harness.version=$(VERSION)
LINT_VERSION := 2.12.2
LINT := bin/golangci-lint-$(LINT_VERSION)
APIDIFF_VERSION := v0.0.0-20261211212107-2c960c75c82f
APIDIFF := bin/apidiff-$(APIDIFF_VERSION)
MATRIX := out/matrix
TRACES := model/judge/testdata/traces
# `make test` plays this part of the catalogue as specs, and a sample of the slowest tests' cases.
HIGHWATER_TAGS ?= source
HIGHWATER_RUNTIME ?= auto
SHORT := -short
# The packages that have files under a build tag.
LIVE = $(shell go list -f '{{if .IgnoredGoFiles}}{{.ImportPath}}{{end}}' ./...)
PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

.NOTPARALLEL:
.PHONY: build install run test test-all unit live versions lint compat matrix traces libraries healthy busy twins services regressions blind bench dist

build:
	go build -ldflags '$(LDFLAGS)' -o bin/highwater ./cmd/highwater

# Into GOBIN, or else ~/go/bin.
install:
	go install -ldflags '$(LDFLAGS)' ./cmd/highwater

# The five scenarios that follow the public articles, on the newest Kafka.
run: build
	bin/highwater run --strict --tag source --out out/run $(ARGS)

test: unit live

test-all:
	$(MAKE) test versions HIGHWATER_TAGS= SHORT=

# Everything that needs no Kafka. The compiler and the model's searches spend a quarter of their time collecting garbage by default.
unit:
	GOGC=400 go test -vet=off ./...

# Starved brokers get fenced, so packages run one at a time, with nothing compiled beside them.
# Go's own timeout would end a test without its clean-up.
live: build
	@bin/highwater doctor
	HIGHWATER_TAGS=$(HIGHWATER_TAGS) go test -vet=off -tags live $(SHORT) -p 1 -count 1 -timeout 0 -run '^TestLive' $(LIVE)

# The scenarios in which Kafka's versions differ.
versions: build
	bin/highwater run --strict --tag versions --kafka 3.6,3.9,4.4 --runtime $(HIGHWATER_RUNTIME) --out out/versions

$(LINT):
	GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION)
	mv bin/golangci-lint $@

lint: $(LINT)
	go build ./...
	go vet ./...
	$(LINT) run
	cd .ci/examples && $(CURDIR)/$(LINT) run && go test ./...
	cd suites/clients/go && $(CURDIR)/$(LINT) run

$(APIDIFF):
	GOBIN=$(CURDIR)/bin go install golang.org/x/exp/cmd/apidiff@$(APIDIFF_VERSION)
	mv bin/apidiff $@

# What the manual of the release 8fc96be shows still works, and the stored files of both releases still open.
compat: $(APIDIFF)
	.ci/apidiff $(APIDIFF)
	go test ./internal/compat
	go test ./cmd/highwater -run '^TestReleased'

# The catalogue on every supported line. Run it again after an interruption, and it goes on.
matrix: build
	bin/highwater run --strict --kafka all --resume --out $(MATRIX)/default $(ARGS)
	bin/highwater run --strict --tag elr --kafka 4.0 --elr on --resume --out $(MATRIX)/elr-on $(ARGS)
	bin/highwater run --strict --tag elr --kafka 4.4 --elr off --resume --out $(MATRIX)/elr-off $(ARGS)
	bin/highwater report $(MATRIX) --out $(MATRIX)

# Keeps the matrix's traces for the judge's tests, and rewrites the pages that are generated.
traces:
	test -f $(MATRIX)/report.json
	rm -f $(TRACES)/*.gz
	for run in $(MATRIX)/*/runs/*; do \
		grep -q '"kind":"skipped"' $$run/trace.json || gzip -9n <$$run/trace.json >$(TRACES)/$${run##*/}.trace.json.gz; \
		test ! -f $$run/history.jsonl.gz || cp $$run/history.jsonl.gz $(TRACES)/$${run##*/}.history.jsonl.gz; \
	done
	go test ./suites ./model/judge -run Manual -update

# Drills every client library, with its defaults and with the cure, keeps the drills for the judge's tests,
# and rewrites their page of the manual.
libraries:
	go test -tags live -count 1 -timeout 0 -v -run '^TestLiveEachLibrary' ./cmd/highwater -update-libraries -keep-drills

# Ten healthy workloads of real libraries, a minute each. None may have a finding.
healthy:
	go test -tags live -count 1 -timeout 0 -v -run '^TestHealthy' ./cmd/highwater

# Drills and scenarios beside four busy loops. No harm may be excused, and no sound run failed.
busy:
	go test -tags live -count 1 -timeout 0 -v -run '^TestBusy' ./cmd/highwater

# Each wrong page and its mended copy five times, and the shipped pages with and without their waits.
twins:
	go test -tags live -count 1 -timeout 0 -v -run '^TestLive(EachWrongPage|EachShippedPage|TheShippedRunbooks)' ./cmd/highwater -twin-rounds 5 $(ARGS)

# Each wrong service and its mended copy five times, against what an outside reader finds.
services:
	go test -tags live -count 1 -timeout 0 -v -run '^TestLive(EachWrongService|ADrillThatChecksNoWork)' ./cmd/highwater -twin-rounds 5 $(ARGS)

# Each known bug three times on either side of its fix, and two bisections.
regressions:
	go test -tags live -count 1 -timeout 0 -v -run '^TestLive(EachKnownBug|Bisect|TheRehearsalOfAnUpgrade)' ./cmd/highwater -known-bugs

# What knows of no bug, on four releases that have many. Runs are meant to fail, so each goes on to the next.
blind: build
	for pair in 3.6:3.7.0 3.8:3.9.0 3.9:4.0.0 3.9:4.2.0; do \
		to=$${pair#*:}; out=out/blind/$$to; mkdir -p $$out; \
		bin/highwater upgrade suites/blind/cluster.yaml --kafka $${pair%:*} --to $$to --emit $$out/upgrade.yaml >$$out/upgrade.txt; \
		bin/highwater run $$out/upgrade.yaml --kafka $$to --out $$out/upgrade $(ARGS); \
		bin/highwater run --kafka $$to --resume --out $$out/catalogue $(ARGS); \
		bin/highwater explore --real --no-shrink --seed 1 --for 5m --kafka $$to --out $$out/explore $(ARGS); \
	done; true

bench:
	go test -tags live -p 1 -timeout 0 -run '^$$' -bench . -benchtime 1x ./...

dist:
	rm -rf dist
	for platform in $(PLATFORMS); do \
		name=highwater-$(VERSION)-$${platform%/*}-$${platform#*/}; \
		CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/} go build -trimpath -ldflags '$(LDFLAGS)' -o dist/$$name/highwater ./cmd/highwater && \
		cp -R LICENSE README.md docs dist/$$name/ && tar -C dist -czf dist/$$name.tar.gz $$name && rm -r dist/$$name || exit 1; \
	done
