# `make lab` tests the packaging on a real Linux node under QEMU: see docs/lab.md.

LAB := build/lab
# Each top-level test is a part.
PART ?= $(shell sed -n 's/^func Test\(\w*\)(t \*testing.T).*/\L\1/p' test/lab/*_test.go)
sudo = $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: lab

lab: build build/tools/nfpm build/simulator/libnvidia-ml.so.1 build/tools/kubernetes/bin/kube-apiserver \
		$(LAB)/disk $(LAB)/image.tar $(LAB)/segfault
	rm -rf $(LAB)/deb
	deploy/package/pack.sh $(VERSION) amd64 bin $(LAB)/deb deb
	CGO_ENABLED=0 go -C test test -c -tags lab -o ../$(LAB)/lab.test ./lab
	CGO_ENABLED=0 go test -c -o $(LAB)/kernellog.test ./internal/kernellog
	test/lab/run.sh $(PART)

$(LAB)/installed:
	mkdir -p $(@D)
	$(sudo) apt-get update -qq
	$(sudo) apt-get install -qq --no-install-recommends qemu-system-x86 mmdebstrap debian-archive-keyring e2fsprogs buildah ca-certificates
	touch $@

$(LAB)/disk: $(shell find test/lab/guest) | $(LAB)/installed
	$(sudo) test/lab/guest/build.sh $(LAB)

# The images' base, in place of debian:bookworm-slim: the same glibc, and sleep.
$(LAB)/base.tar: | $(LAB)/installed
	$(sudo) mmdebstrap --quiet --variant=extract --include=coreutils bookworm $@

$(LAB)/image.tar: test/lab/images.sh Dockerfile $(wildcard deploy/*.yaml) bin/otelcol-gpu bin/gpuwatch $(LAB)/base.tar
	$(sudo) test/lab/images.sh $(VERSION) $(LAB)

$(LAB)/segfault: | $(LAB)/installed
	echo 'int main(void) { return *(volatile int *)0; }' | gcc -x c -o $@ -
