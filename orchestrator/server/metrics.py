"""Figures for Prometheus."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ...policies.errors import DependencyFailed
from .stores import Store


class Metrics(Collector):
    def __init__(self, store: Store) -> None:
        self._store, self._registry = store, CollectorRegistry()
        self._requests = Counter(
            "redfirst_http_requests", "Requests answered", ["method", "route", "status"], registry=self._registry
        )
        self._seconds = Histogram("redfirst_http_request_seconds", "Time to answer", ["route"], registry=self._registry)
        self._registry.register(self)

    def count(self, method: str, route: str, status: int, seconds: float) -> None:
        """`route` is a pattern, so that no request can add labels."""
        self._requests.labels(method if method in ("GET", "POST") else "other", route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def text(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        try:
            found = self._store.overview()
        except DependencyFailed:
            found = None
        yield GaugeMetricFamily("redfirst_store_up", "Whether the store of runs answers", found is not None)
        if found is None:
            return
        runs = GaugeMetricFamily("redfirst_runs", "Runs, by status", labels=["status"])
        for status, count in found.statuses.items():
            runs.add_metric([status], count)
        events = CounterMetricFamily("redfirst_queue_events", "What has happened to the team's runs", labels=["event"])
        for event, count in found.events.items():
            events.add_metric([event], count)
        yield from (runs, events)
        for name, value in found.gauges.items():
            yield GaugeMetricFamily(f"redfirst_{name}", name.replace("_", " ").capitalize(), value)
