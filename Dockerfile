# The `stepgraph` command. docs/operating.md says how to run it.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release -p stepgraph-cli --features otel

FROM debian:bookworm-slim
# The roots are for PostgreSQL and model providers, and curl is for health checks.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home stepgraph
COPY --from=build /source/target/release/stepgraph /usr/local/bin/
USER 10001
WORKDIR /home/stepgraph
ENV STEPGRAPH_HOST=0.0.0.0
EXPOSE 2024
ENTRYPOINT ["stepgraph"]
CMD ["serve"]
