# An image of one application. The context is the application's folder, with leat's .deb in it:
#
#     docker build --file Dockerfile --build-arg APP=page-views --tag page-views:1 FOLDER

# The slim image would drop the licences of the libraries that leat brings.
FROM debian:12 AS runtime
# Debian's archive drops old versions, so a pinned one would stop building.
# hadolint ignore=DL3008
RUN --mount=type=bind,target=/context \
    apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates /context/leat_*.deb \
    && rm -rf /var/lib/apt/lists/*

FROM runtime AS build
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends cmake gcc libc6-dev ninja-build \
    && rm -rf /var/lib/apt/lists/*
ARG APP
RUN --mount=type=bind,target=/context \
    cmake -S /context -B /build -G Ninja -DCMAKE_BUILD_TYPE=RelWithDebInfo \
    && cmake --build /build \
    && ctest --test-dir /build --output-on-failure \
    && install "/build/${APP:?give --build-arg APP=NAME}" /app

FROM runtime
COPY --from=build /app /usr/local/bin/app
RUN useradd --uid 10001 --user-group --home-dir /var/lib/leat --create-home leat
USER 10001:10001
ENV LEAT_STATE_DIR=/var/lib/leat LEAT_HTTP_LISTEN=0.0.0.0:7070
VOLUME /var/lib/leat
EXPOSE 7070
ENTRYPOINT ["/usr/local/bin/app"]
CMD ["run"]
