# Cross-compiles, so `docker buildx build --platform linux/amd64,linux/arm64` needs no emulation.
FROM --platform=$BUILDPLATFORM golang:1.27.5 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
ENV CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH GOFLAGS=-trimpath
RUN --mount=type=cache,target=/root/.cache/go-build \
    go build -ldflags='-s -w' -o /manager . && \
    go build -ldflags='-s -w' -o /leaseguard-bridge ./cmd/leaseguard-bridge

# Both programs are static and speak only to the API server, whose CA the pod brings.
FROM scratch
COPY --from=build /manager /leaseguard-bridge /
COPY LICENSE /licenses/LICENSE
# Numeric, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["/manager"]
