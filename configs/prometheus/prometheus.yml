# Scrapes a whole mesh through one node, whose settings have
# metrics-listen = "127.0.0.1:9268". See docs/metrics.md for the cost on air.
global:
  scrape_interval: 1m
  evaluation_interval: 1m

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: manetd
    http_sd_configs:
      - url: http://127.0.0.1:9268/metrics/targets
        refresh_interval: 1m
