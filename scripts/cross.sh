# shellcheck shell=bash
# Building for another C library or CPU. cargo-zigbuild links with Zig, which carries every target's C library.

# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

# The newest Rust that conda-forge has with its library's source.
FALLBACK_RUST_VERSION=1.96.0

# Usage: run_cross_cargo TARGET zigbuild|test ARGUMENT...
# TARGET may end in a glibc version, as x86_64-unknown-linux-gnu.2.28 does. Output goes to $TARGET/cross.
run_cross_cargo() (
    local target=$1 triple=${1%%.*} subcommand=$2 tools=$TARGET/cross-python flags=()
    if [[ ! -x $tools/bin/cargo-zigbuild ]]; then
        echo "Installing with pip, under $tools: cargo-zigbuild" >&2
        python3 -m venv "$tools"
        "$tools/bin/pip" install --quiet --disable-pip-version-check cargo-zigbuild==0.25.1 ziglang==0.17.1
    fi
    PATH=$tools/bin:$PATH
    export CARGO_TARGET_DIR=$TARGET/cross
    # A shared library cannot have a static C library.
    [[ $triple != *-musl ]] || export RUSTFLAGS="${RUSTFLAGS:-} -C target-feature=-crt-static"
    if [[ ! -d $(rustc --print target-libdir --target "$triple") ]]; then
        echo "Rust's $triple target is missing, so Rust $FALLBACK_RUST_VERSION builds its library from source." \
            "To use your own compiler: rustup target add $triple" >&2
        local prefix=$TARGET/cross-rust-$FALLBACK_RUST_VERSION
        install_conda_package "$prefix" "rust=$FALLBACK_RUST_VERSION" "rust-src=$FALLBACK_RUST_VERSION"
        export RUSTC_WRAPPER=$PROJECT/scripts/fallback-rustc RUSTC_BOOTSTRAP=1 PATH=$prefix/bin:$PATH
        flags=(-Z build-std --ignore-rust-version)
    fi
    cargo-zigbuild "$subcommand" --locked --target "$target" ${flags[@]+"${flags[@]}"} "${@:3}"
)
