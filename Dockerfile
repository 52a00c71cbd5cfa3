# Adds ACOR to an official Redis or Valkey image. Run scripts/package first, or put a release's tarball in dist/.
#
#   docker build --tag redis-acor .
#   docker build --tag valkey-acor --build-arg BASE_IMAGE=valkey/valkey:9-alpine --build-arg LIBC=musl .
ARG BASE_IMAGE=redis:8

FROM scratch AS package
ARG LIBC=gnu
ADD dist/acor-*-linux-*-${LIBC}.tar.gz /

FROM ${BASE_IMAGE}
COPY --from=package /acor-*/libacor_module.so /usr/local/lib/
COPY --from=package /acor-*/acor /usr/local/bin/
# The base image's entry point puts the server's name before these. Repeat them if you pass arguments of your own.
CMD ["--loadmodule", "/usr/local/lib/libacor_module.so"]
