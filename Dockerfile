FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /image/usr/bin/millrace ./cmd/millrace \
	&& install -D -m 0644 packaging/docker/millrace.conf /image/etc/millrace/millrace.conf \
	&& mkdir /data

FROM scratch
COPY --from=build /image /
COPY --from=build --chown=65532:65532 /data /data
ENV PATH=/usr/bin MILLRACE_HISTORY=
USER 65532:65532
WORKDIR /data
VOLUME /data
EXPOSE 6379 8080
ENTRYPOINT ["millrace", "/etc/millrace/millrace.conf"]
