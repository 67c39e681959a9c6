# From the repository's root: docker build -f docker/Dockerfile -t floegate:0.1.0 .
FROM python:3.11-slim-bookworm

# Executors need Java's vector module, which the Java from PyPI lacks. tini reaps Spark's Python workers.
RUN apt-get update \
    && apt-get install -y --no-install-recommends openjdk-17-jre-headless tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /var/lib/floegate floegate

ENV PATH=/opt/floegate/bin:$PATH XDG_CACHE_HOME=/opt/floegate/cache

RUN --mount=type=bind,target=/source \
    python -m venv /opt/floegate \
    && pip install --no-cache-dir /source \
    && floegate fetch \
    && chmod -R a+rX "$XDG_CACHE_HOME"

COPY --chmod=755 docker/entrypoint /opt/floegate/bin/entrypoint

USER 10001
WORKDIR /var/lib/floegate
VOLUME /var/lib/floegate
EXPOSE 8080 50051
ENTRYPOINT ["tini", "--", "entrypoint"]
CMD ["serve", "--config", "/etc/floegate/floegate.toml", "--host", "0.0.0.0", "--data-dir", "/var/lib/floegate"]
