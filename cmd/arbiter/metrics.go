package main

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tabonce/tabonce/locks/server/arbiter"
)

// metrics serves /metrics. There are no labels, so no lock name or scope can show.
func metrics(stats func() arbiter.Stats) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
			report := func(kind prometheus.ValueType, name, help string, value int64) {
				out <- prometheus.MustNewConstMetric(prometheus.NewDesc("tabonce_"+name, help, nil, nil), kind, float64(value))
			}
			s := stats()
			report(prometheus.GaugeValue, "connections", "Open sockets.", s.Connections)
			report(prometheus.GaugeValue, "leases", "Leases counted against the limit, silent ones included.", s.Leases)
			report(prometheus.CounterValue, "grants_total", "Locks granted.", s.Grants)
			report(prometheus.CounterValue, "expiries_total", "Leases that ended with no goodbye.", s.Expiries)
			report(prometheus.CounterValue, "refusals_total", "Connections and requests turned away, but not for being busy.", s.Refusals)
			report(prometheus.CounterValue, "commits_total", "Updates of the store that wrote something.", s.Commits)
			report(prometheus.CounterValue, "store_errors_total", "Failures of the store.", s.StoreErrors)
		}),
	)
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	return mux
}
