# `make dist` writes the release to build/dist. It needs micromamba, and an x86-64 Linux host.

DIST_ARCHES ?= amd64 arm64
DIST_GLIBC := 2.28
CROSS := $(CURDIR)/build/cross
triple.amd64 := x86_64-conda-linux-gnu
triple.arm64 := aarch64-conda-linux-gnu

# The toolchain is not activated, because its LDFLAGS ask for immediate binding.
cross_go = CGO_ENABLED=1 GOOS=linux GOARCH=$* CC='$(CROSS)/bin/$(triple.$*)-gcc -specs=$(CROSS)/$*.specs' go
build_tags := $(shell sed -n 's/^  build_tags: //p' builder-config.yaml)
check_binary = deploy/package/check-binary.sh $@ $(DIST_GLIBC)

.PHONY: dist
.SECONDARY: $(foreach arch,$(DIST_ARCHES),build/cross/$(arch).specs build/release/$(arch)/otelcol-gpu build/release/$(arch)/gpuwatch)

dist: build/tools/nfpm $(foreach arch,$(DIST_ARCHES),build/release/$(arch)/otelcol-gpu build/release/$(arch)/gpuwatch)
	rm -rf build/dist
	for arch in $(DIST_ARCHES); do \
		deploy/package/pack.sh $(VERSION) $$arch build/release/$$arch build/dist tar deb rpm || exit; \
	done
	cd build/dist && sha256sum otelcol-gpu* > SHA256SUMS

build/cross/installed:
	rm -rf $(@D)
	micromamba create -y -q -p $(CROSS) --override-channels -c conda-forge \
		gcc_linux-64=15.2.0 sysroot_linux-64=$(DIST_GLIBC) gcc_linux-aarch64=15.2.0 sysroot_linux-aarch64=$(DIST_GLIBC)
	touch $@

# The toolchain's own specs file adds an RPATH. The compiler's built-in specs do not.
build/cross/%.specs: build/cross/installed
	$(CROSS)/bin/$(triple.$*)-gcc -dumpspecs > $@

build/release/source/main.go: builder-config.yaml go.mod go.sum build/tools/builder
	rm -rf $(@D)
	mkdir -p $(@D)
	sed 's|^  output_path: .*|  output_path: ./$(@D)|' builder-config.yaml > build/release/builder-config.yaml
	build/tools/builder --config build/release/builder-config.yaml --skip-compilation

build/release/%/otelcol-gpu: build/release/source/main.go build/cross/%.specs $(SOURCES)
	$(cross_go) -C $(<D) build -trimpath -tags '$(build_tags)' -ldflags '$(GO_LDFLAGS)' -o $(CURDIR)/$@ .
	$(check_binary)

build/release/%/gpuwatch: build/cross/%.specs builder-config.yaml go.mod $(SOURCES) $(shell find cmd)
	$(cross_go) -C cmd/gpuwatch build -trimpath -ldflags '$(GO_LDFLAGS) -X main.version=$(VERSION)' -o $(CURDIR)/$@ .
	$(check_binary)

e2e: build/tools/nfpm build/tools/builder
