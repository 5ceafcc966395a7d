# Needs Go, gcc and make. Everything it writes is under bin/ and build/.

TOOLS := $(CURDIR)/build/tools
VERSION := $(shell sed -n 's/^  version: //p' builder-config.yaml)
MODULES := . cmd/gpuwatch extension/checkedstorage test
# go-nvml's symbols resolve only once the driver is loaded, so binding must be lazy.
GO_LDFLAGS := -s -w -extldflags=-Wl,-z,lazy
SCENARIO ?= h100x8

# go-nvml wraps functions that nvml.h marks deprecated; gcc would warn about each one.
export CGO_CFLAGS := $(or $(CGO_CFLAGS),-O2 -g) -Wno-deprecated-declarations

# Directories are listed too, so that deleting a file rebuilds the binary.
SOURCES := $(shell find extension internal provider receiver \
	\( -path internal/tools -o -name testdata \) -prune -o \
	\( -type d -o -name '*.go' ! -name '*_test.go' \) -print)

.PHONY: build run scenario test bench e2e soak verify-gpu fuzz generate golden format lint
.DELETE_ON_ERROR:

build: bin/otelcol-gpu bin/gpuwatch

bin/gpuwatch: builder-config.yaml go.mod $(SOURCES) $(shell find cmd)
	go -C cmd/gpuwatch build -trimpath -ldflags '$(GO_LDFLAGS) -X main.version=$(VERSION)' -o ../../$@ .

bin/otelcol-gpu: builder-config.yaml go.mod go.sum extension/checkedstorage/go.mod $(SOURCES) build/tools/builder
	rm -rf build/otelcol-gpu
	build/tools/builder --config builder-config.yaml --ldflags '$(GO_LDFLAGS)'
	mkdir -p bin
	mv build/otelcol-gpu/otelcol-gpu $@

# SCENARIO is a name in testdata/scenarios or the path of an .ini file. The .omit file beside it names symbols to leave out.
run: build
	@go -C test build -trimpath -o ../build/demo ./demo
	@base='$(SCENARIO)'; case $$base in *.ini) base=$${base%.ini} ;; *) base=testdata/scenarios/$$base ;; esac; \
		if [ -f "$$base.omit" ]; then set -- "$$base.omit"; fi; \
		testdata/simulator/build.sh build/run "$$@" && \
		exec build/demo $(if $(filter-out file,$(origin SCENARIO)),-simulate) -scenario "$$base.ini" -simulator build/run/libnvidia-ml.so.1

scenario:
	@go -C test build -trimpath -o ../build/convert ./convert
	@build/convert -dir build/scenarios -- "$$DUMP"

# Go's test cache cannot see what the binary and the simulator read, hence -count=1 in test/.
# Most of those tests wait for collections, so two packages run at a time.
test: build
	go test -race -p 2 ./...
	go -C cmd/gpuwatch test -race ./...
	go -C extension/checkedstorage test -race ./...
	go -C test test -race -p 2 -count=1 ./...

SEED ?= 1
soak: build
	go -C test test -count=1 -v -timeout 30m ./soak -collections 10000 -seed $(SEED)
	go -C test test -count=1 -v -timeout 30m ./e2e -run TestKillsAtAnyMoment -kills 200 -seed $(SEED)

verify-gpu: build
	@go -C test build -trimpath -ldflags '$(GO_LDFLAGS)' -o ../build/verify-gpu ./verify
	@testdata/simulator/recorder/build.sh build
	@build/verify-gpu -bin bin -recording build/scenarios/recording

# Everything under deploy/, against the programs that consume it. The files included below add what they need.
e2e: build build/tools/prometheus build/tools/promtool
	go -C test test -tags deploy -count=1 -timeout 40m -run '^TestDeploy' ./e2e

include $(wildcard deploy/*/*.mk test/*/*.mk)

# BASELINE, PEER_EXPORTER and PEER_COLLECTOR name built binaries to compare with, and BINARY another build of ours.
BENCH ?= .
BINARY ?= bin/otelcol-gpu
bench: build
	go -C test test ./bench -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 1h -binary '$(abspath $(BINARY))' \
		-baseline '$(abspath $(BASELINE))' -peer-exporter '$(abspath $(PEER_EXPORTER))' -peer-collector '$(abspath $(PEER_COLLECTOR))'

FUZZTIME ?= 3s
fuzz:
	@grep -rHo --include='*_test.go' '^func Fuzz\w*' cmd internal receiver | sed 's/:func / /' | while read -r file target; do \
		go -C "$$(dirname $$file)" test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) || exit; \
	done

generate: build/tools/mdatagen build/tools/stringer
	PATH="$(TOOLS):$$PATH" go generate ./...

golden: build
	go -C test test -count=1 ./receiver ./e2e -run Golden -update

format: build/tools/golangci-lint
	for module in $(MODULES); do (cd $$module && "$(TOOLS)/golangci-lint" fmt) || exit; done

lint: build/tools/golangci-lint
	for module in $(MODULES); do (cd $$module && go vet -tags deploy,lab,nvidia_gpu_one_core ./... && "$(TOOLS)/golangci-lint" run) || exit; done

build/simulator/libnvidia-ml.so.1: $(wildcard testdata/simulator/*) go.mod
	mkdir -p $(@D)
	testdata/simulator/build.sh $(@D)

package.nfpm := github.com/goreleaser/nfpm/v2/cmd/nfpm
package.prometheus := github.com/prometheus/prometheus/cmd/prometheus
package.promtool := github.com/prometheus/prometheus/cmd/promtool
flags.prometheus := -tags remove_all_sd
flags.promtool := -tags remove_all_sd
package.builder := go.opentelemetry.io/collector/cmd/builder
package.mdatagen := go.opentelemetry.io/collector/cmd/mdatagen
package.stringer := golang.org/x/tools/cmd/stringer
package.golangci-lint := github.com/golangci/golangci-lint/v2/cmd/golangci-lint

build/tools/%: internal/tools/go.mod internal/tools/go.sum
	go -C internal/tools build $(flags.$*) -o "$(TOOLS)/$*" $(package.$*)
	@touch $@
