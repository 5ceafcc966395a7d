# docker build -t otelcol-gpu .

FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY . .
RUN make build

# NVML needs glibc. The NVIDIA Container Toolkit mounts the library when the container starts.
FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/bin/otelcol-gpu /src/bin/gpuwatch /usr/bin/
COPY deploy/*.yaml /etc/otelcol-gpu/
COPY LICENSE /usr/share/doc/otelcol-gpu/copyright
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=utility
# The state directory, which must be writable under --read-only. Mount the host's, so that it outlasts the container.
VOLUME /var/lib/otelcol-gpu
# There is no USER, because a container runtime grants added capabilities only to root.
ENTRYPOINT ["/usr/bin/otelcol-gpu"]
CMD ["--config=/etc/otelcol-gpu/config.yaml"]
