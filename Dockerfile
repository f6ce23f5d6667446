# The same files as hack/image packs, for those who would rather build with Docker.
FROM debian:12-slim AS build
# The build takes its compiler and CMake from conda-forge, as Debian's are too old.
COPY --from=mambaorg/micromamba:2 /bin/micromamba /usr/local/bin/
COPY . /src
RUN /src/hack/image --stage /rootfs

FROM scratch
COPY --from=build /rootfs /
USER 65532:65532
ENTRYPOINT ["/usr/bin/eureka-registry"]
