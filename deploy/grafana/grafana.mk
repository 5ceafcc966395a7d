MODULES += deploy/grafana

.PHONY: dashboard
dashboard:
	mkdir -p build
	go -C deploy/grafana run . > build/dashboard.json
	mv build/dashboard.json deploy/grafana/dashboard.json
