# What `make e2e` needs for the manifests: an API server, and a Collector that can play the gateway.

e2e: build/tools/kubernetes/bin/kube-apiserver build/tools/otelcol-gateway

build/tools/kubernetes/bin/kube-apiserver:
	micromamba create --yes --quiet --prefix "$(TOOLS)/kubernetes" --override-channels --channel conda-forge \
		kubernetes-server=1.34.3 kubernetes-node=1.34.3 kubernetes-client=1.34.3 etcd

build/tools/otelcol-gateway: deploy/kubernetes/builder-config.yaml build/tools/builder
	rm -rf build/otelcol-gateway
	build/tools/builder --config $<
	mv build/otelcol-gateway/otelcol-gateway $@
