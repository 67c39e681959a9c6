"""All that listens to the query service: the audit log, telemetry, the web page and lineage."""
