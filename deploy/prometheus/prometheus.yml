# An example for one machine, with the Collector on its default config. docs/alerts.md has the steps.
global:
  scrape_interval: 10s
  evaluation_interval: 30s

rule_files:
  - recording.yml
  - alerts.yml

# Leave this out if the Collectors send OTLP.
scrape_configs:
  - job_name: otelcol-gpu
    static_configs:
      - targets: ["127.0.0.1:9464"]
