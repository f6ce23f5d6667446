# shellcheck shell=bash disable=SC2154
# Builds container images without a container engine.

# stage_libraries ROOTFS FILE...: copies the shared libraries that each FILE loads into ROOTFS. An
# image has no ld.so.cache, so they are installed in the loader's default search path.
stage_libraries() {
  local rootfs=$1 name path
  shift
  ldd "$@" | awk '$2 == "=>" && $3 ~ /^\// { print "/usr/lib/" $1, $3 }
                  $1 ~ /^\/.*[^:]$/ { print $1, $1 }' | sort -u |
    while read -r name path; do
      [[ $path == "$rootfs"/* ]] || install -D --strip "$path" "$rootfs$name"
    done
}

# stage_programs ROOTFS BIN_DIRECTORY [SYSROOT]: copies the programs and their runtime files to ROOTFS.
stage_programs() {
  local rootfs=$1 paths=("${programs[@]/#/$2/}") sysroot=${3:-} legacy_provider
  install -D --strip -t "$rootfs/usr/bin" "${paths[@]}"
  stage_libraries "$rootfs" "${paths[@]}"
  # OpenSSL loads this provider with dlopen, for key stores created by Java 8.
  for legacy_provider in "$sysroot"/usr/lib/*/ossl-modules/legacy.so; do
    install -D "$legacy_provider" "$rootfs${legacy_provider#"$sysroot"}"
  done
  # The public CA certificates are installed one per file, because OpenSSL would parse a whole
  # bundle for each connection.
  install -D -m 644 -t "$rootfs/usr/lib/ssl/certs" "$sysroot"/usr/share/ca-certificates/mozilla/*.crt
  openssl rehash "$rootfs/usr/lib/ssl/certs"
  install -D -m 644 "$root/LICENSE" "$rootfs/usr/share/doc/eurekapeer/LICENSE"
}

# pack_image NAME:TAG ROOTFS ARCHIVE ENTRYPOINT...: writes an OCI archive that runs as non-root.
pack_image() {
  local name=$1 rootfs=$2 archive=$3 layout=$3.layout
  shift 3
  require_packages umoci
  rm -rf "$layout"
  umoci init --layout "$layout"
  umoci new --image "$layout:$name"
  umoci insert --rootless --image "$layout:$name" "$rootfs" /
  umoci config --image "$layout:$name" --architecture "${ARCH:-$(dpkg --print-architecture)}" \
    --config.user 65532:65532 "${@/#/--config.entrypoint=}"
  umoci gc --layout "$layout"
  tar -C "$layout" -cf "$archive" .
  rm -rf "$layout"
}
