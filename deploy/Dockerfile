# From the repository's root: docker build --file deploy/Dockerfile --tag postern .

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo build --locked --profile dist --package postern \
    && install target/dist/postern /usr/local/bin/
# A replica's disk is read-only, so the search model is part of the image.
RUN postern model fetch --model all-mpnet-base-v2 --data-dir /fetched && chmod -R a+rX /fetched/models

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /var/lib/postern --no-create-home postern \
    && install --directory --owner postern --group postern --mode 0700 /var/lib/postern
COPY --from=build /fetched/models /usr/share/postern/models
COPY --from=build /usr/local/bin/postern /usr/local/bin/

ENV POSTERN_LISTEN=0.0.0.0:7700 \
    POSTERN_DATA_DIR=/var/lib/postern \
    POSTERN_SEARCH__MODEL_DIR=/usr/share/postern/models/all-mpnet-base-v2
USER 10001:10001
EXPOSE 7700
HEALTHCHECK --interval=5s --start-period=60s \
    CMD ["curl", "--fail", "--silent", "--max-time", "4", "http://127.0.0.1:7700/readyz"]
ENTRYPOINT ["postern"]
CMD ["serve"]
