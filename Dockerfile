FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release --package trunkline && strip target/release/trunkline && mkdir /data

FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /source/target/release/trunkline /usr/bin/trunkline
COPY --from=build --chown=65532:65532 /data /var/lib/trunkline
# Beyond loopback, it starts only with a user or with TRUNKLINE_ALLOW_ANONYMOUS=true.
ENV TRUNKLINE_DATA=/var/lib/trunkline TRUNKLINE_BIND=0.0.0.0
VOLUME /var/lib/trunkline
EXPOSE 61616 5672 61613 1883 61614 8161
ENTRYPOINT ["/usr/bin/trunkline"]
CMD ["serve"]
