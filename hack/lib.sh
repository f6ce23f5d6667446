# shellcheck shell=bash disable=SC2034
# Variables and functions that the scripts in hack/ share.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
build_directory=${BUILD_DIR:-$root/build}
venv=$root/build/venv
toolchain_directory=$root/build/toolchain
PATH=$toolchain_directory/bin:$PATH
version=$(sed -n 's/^project(eurekapeer VERSION \([0-9.]*\).*/\1/p' "$root/CMakeLists.txt")
programs=(eureka-registry eureka-operator eurekactl)
# The Debian packages that the programs are built against.
libraries=(libc6-dev libabsl-dev libboost-dev libcli11-dev libcpprest-dev libfmt-dev libpugixml-dev
  libsimdjson-dev libspdlog-dev libssl-dev libxxhash-dev libyaml-cpp-dev nlohmann-json3-dev
  prometheus-cpp-dev zlib1g-dev)
# UBSan's pointer checks are omitted, since ASan covers them. They increase the build time by 25%,
# and libFuzzer would spend most of its time tracing them.
sanitizers=address,signed-integer-overflow,integer-divide-by-zero,shift,float-cast-overflow
sanitizers+=,bounds,bool,enum,return,unreachable,builtin,nonnull-attribute

log_info() { printf '==> %s\n' "$*" >&2; }

exit_with_error() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

is_debian_12() { grep -qs '^VERSION_CODENAME=bookworm$' /etc/os-release; }

# require_packages PACKAGE...: installs the missing Debian packages. Outside Debian, only logs them.
require_packages() {
  local package missing_packages=() sudo=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing_packages+=("$package")
  done
  ((${#missing_packages[@]})) || return 0
  if ! grep -qs '^ID=debian$' /etc/os-release; then
    log_info "Not a Debian system: install the equivalents of ${missing_packages[*]}"
    return 0
  fi
  if ((EUID != 0)); then
    command -v sudo >/dev/null ||
      exit_with_error "sudo not found; run as root: apt-get install ${missing_packages[*]}"
    sudo=(sudo)
  fi
  log_info "Installing ${missing_packages[*]}"
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing_packages[@]}" >/dev/null
}

get_version() { { "$1" --version || "$1" version; } 2>/dev/null | grep -oE '[0-9]+(\.[0-9]+)+' | head -n 1 || true; }

# has_version PROGRAM MIN_VERSION: succeeds if PROGRAM is on the PATH at MIN_VERSION or later.
has_version() { printf '%s\n' "$2" "$(get_version "$1")" | sort --check=quiet --version-sort; }

require_version() {
  has_version "$@" || exit_with_error "$1 $2 or later is required on the PATH; found version '$(get_version "$1")'"
}

# require_conda_packages DIRECTORY PACKAGE...: installs conda-forge packages in DIRECTORY, once.
require_conda_packages() {
  [[ ! -e $1/installed ]] || return 0
  command -v micromamba >/dev/null ||
    exit_with_error "micromamba not found. It is required to install ${*:2}; see https://mamba.readthedocs.io"
  log_info "Installing ${*:2} from conda-forge in ${1#"$root/"}"
  micromamba create -y -q -p "$1" -c conda-forge "${@:2}" >&2
  touch "$1/installed"
}

# require_tool PROGRAM MIN_VERSION PACKAGE COMMAND...: if the system's PROGRAM is missing or older
# than MIN_VERSION, installs a wrapper that runs COMMAND from the conda-forge PACKAGE.
require_tool() {
  has_version "$1" "$2" && return 0
  require_conda_packages "$toolchain_directory/$1" "$3=$2"
  install -D <(printf '#!/bin/sh\nexec %s"$@"\n' "$(printf '%q ' "$toolchain_directory/$1/bin/$4" "${@:5}")") \
    "$toolchain_directory/bin/$1"
  hash -r
}

require_cmake() {
  require_tool cmake 4.4 cmake cmake
  [[ ! -e $toolchain_directory/cmake ]] || ln -sf ../cmake/bin/ctest "$toolchain_directory/bin/"
}

require_compiler() {
  require_packages binutils ca-certificates
  [[ -z ${CXX:-} ]] || { require_version "$CXX" 16 && return; }
  require_tool c++ 16 gxx_impl_linux-64 x86_64-conda-linux-gnu-c++ --sysroot=/ \
    "-Wl,-rpath,$toolchain_directory/c++/lib"
}

# Installs the packages of tests/requirements.txt in $venv.
require_python() {
  cmp -s "$root/tests/requirements.txt" "$venv/requirements.txt" && return 0
  require_tool python3 3.15 python python3
  log_info "Installing the Python packages of tests/requirements.txt in build/venv"
  python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check -r "$root/tests/requirements.txt"
  cp "$root/tests/requirements.txt" "$venv/"
}

# Prints the option that makes clang use the libstdc++ of the project's GCC instead of the system's.
get_gcc_install_option() { echo "--gcc-install-dir=$(dirname "$("${CXX:-c++}" -print-libgcc-file-name)")"; }

# configure_build DIRECTORY [CMAKE_OPTION...]
configure_build() {
  local directory=$1
  shift
  require_compiler
  require_cmake
  require_packages ninja-build libexpat1-dev libgmock-dev libgtest-dev "${libraries[@]}"
  [[ -e $directory/build.ninja ]] ||
    cmake -S "$root" -B "$directory" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
      -DEUREKAPEER_TESTS=ON -DCMAKE_COMPILE_WARNING_AS_ERROR="$(is_debian_12 && echo ON)" "$@" >&2
}

# build_targets DIRECTORY TARGET...
build_targets() { cmake --build "$1" --parallel "$(nproc)" --target "${@:2}" >&2; }
