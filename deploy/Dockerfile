# From the root of the source: docker build -f deploy/Dockerfile -t policy-manager .

FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --profile dist --locked \
    && install -D target/dist/policy-manager /out/policy-manager

FROM debian:bookworm-slim
# Debian drops superseded versions, so pinned ones would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git python3 python3-venv tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --user-group --create-home policy-manager \
    && install -d -m 1777 /var/cache/policy-manager
COPY --from=build /out/policy-manager /usr/local/bin/policy-manager

# Checkouts go here. It is open like /tmp because the container runs as whoever owns the repository.
ENV TMPDIR=/var/cache/policy-manager \
    HOME=/home/policy-manager \
    LANG=C.UTF-8
USER 1000:1000
WORKDIR /repo
EXPOSE 8420

# The empty ProxyHandler keeps the probe away from a proxy that is set for the model or the forge.
HEALTHCHECK --interval=30s --timeout=10s --start-period=30s --retries=3 \
    CMD ["python3", "-I", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8420/healthz', timeout=8)"]

# tini reaps the orphans of a supervisor that was killed, and lets signals stop commands that set no handler.
ENTRYPOINT ["tini", "--", "policy-manager"]
# On this address the daemon does not start without POLICY_MANAGER_TOKEN.
CMD ["--log-format", "json", "serve", "--listen", "0.0.0.0:8420"]
