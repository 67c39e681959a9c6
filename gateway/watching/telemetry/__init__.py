"""Probes, metrics, traces and the slow-query log."""
