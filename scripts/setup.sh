# shellcheck shell=bash
# What the other scripts share: finding tools, and installing those that are missing.

set -euo pipefail
PROJECT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
TARGET=${CARGO_TARGET_DIR:-$PROJECT/target}
[[ $TARGET == /* ]] || TARGET=$PWD/$TARGET
export CARGO_TARGET_DIR=$TARGET
# shellcheck disable=SC2034 # The scripts that source this file use it.
MODULE=$TARGET/release/libacor_module.$([[ $OSTYPE == darwin* ]] && echo dylib || echo so)

has_command() {
    command -v "$1" >/dev/null
}

fail() {
    echo "$*" >&2
    exit 1
}

has_libclang() {
    [[ -n ${LIBCLANG_PATH:-} || $OSTYPE == darwin* ]] ||
        compgen -G '/usr/lib/llvm-*/lib/libclang.so' >/dev/null || compgen -G '/usr/lib*/libclang.so*' >/dev/null
}

# The first of redis-server and valkey-server that is on the PATH.
find_server() {
    command -v redis-server || command -v valkey-server
}

# Installs or names whichever of these are missing: build, server, shellcheck, python, node, openssl, qemu, hyperscan.
ensure_installed() {
    local debian=() homebrew=() sudo=() tool
    for tool; do
        case $tool in
        build)
            has_command cargo || fail "Rust is missing: install it from https://rustup.rs"
            has_command c++ || debian+=(build-essential)
            has_libclang || debian+=(libclang-dev)
            ;;
        server) find_server >/dev/null || { debian+=(redis-server) homebrew+=(redis); } ;;
        shellcheck | openssl) has_command "$tool" || { debian+=("$tool") homebrew+=("$tool"); } ;;
        python) python3 -c 'import ensurepip' 2>/dev/null || { debian+=(python3-venv) homebrew+=(python); } ;;
        node)
            [[ $(node --version 2>/dev/null) =~ ^v([0-9]+) && ${BASH_REMATCH[1]} -ge 26 ]] ||
                fail "Node.js 26 or later is missing: install it from https://nodejs.org"
            ;;
        qemu) has_command qemu-aarch64 && [[ -d /usr/aarch64-linux-gnu/lib ]] || debian+=(qemu-user libc6-arm64-cross libgcc-s1-arm64-cross) ;;
        hyperscan) [[ -f /usr/include/hs/hs.h ]] || debian+=(libhyperscan-dev) ;;
        esac
    done
    ((${#debian[@]})) || return 0
    if has_command apt-get; then
        echo "Installing with apt: ${debian[*]}" >&2
        ((EUID == 0)) || sudo=(sudo)
        ${sudo[@]+"${sudo[@]}"} apt-get -qq update >&2
        ${sudo[@]+"${sudo[@]}"} env DEBIAN_FRONTEND=noninteractive apt-get -qq install "${debian[@]}" >/dev/null
    elif has_command brew && ((${#homebrew[@]} == ${#debian[@]})); then
        echo "Installing with Homebrew: ${homebrew[*]}" >&2
        brew install "${homebrew[@]}" >&2
    else
        fail "Install these, or your system's packages for them, and try again: ${debian[*]}"
    fi
}

build_module() {
    cargo build --locked --release --manifest-path "$PROJECT/Cargo.toml" -p acor-module
}

build_workloads() {
    [[ -f $TARGET/workloads/complete ]] || python3 "$PROJECT/scripts/workloads.py" "$TARGET/workloads"
}

# Usage: install_conda_package PREFIX NAME=VERSION... Does nothing if PREFIX already has the first package.
install_conda_package() {
    ! compgen -G "$1/conda-meta/${2%=*}-*.json" >/dev/null || return 0
    has_command micromamba || fail "Installing $2 needs micromamba: https://mamba.readthedocs.io"
    echo "Installing with micromamba, under $1: ${*:2}" >&2
    micromamba create --quiet --yes --prefix "$1" --channel conda-forge "${@:2}" >&2
}

# Usage: install_server NAME-server=VERSION. Prints the path of the program.
install_server() {
    local prefix=$TARGET/servers/${1/-server=/-}
    install_conda_package "$prefix" "$1" && echo "$prefix/bin/${1%=*}"
}

# Sets ACOR_SERVERS to the server on the PATH and conda-forge's Redis 8 and Valkey 9, and ACOR_OLD_SERVERS to the older
# releases that a few tests require.
install_all_servers() {
    ACOR_SERVERS=$(find_server)
    ACOR_SERVERS+=:$(install_server redis-server=8)
    ACOR_SERVERS+=:$(install_server valkey-server=9)
    ACOR_OLD_SERVERS=$(install_server redis-server=7.2)
    ACOR_OLD_SERVERS+=:$(install_server redis-server=7.0.11)
    export ACOR_SERVERS ACOR_OLD_SERVERS
}
