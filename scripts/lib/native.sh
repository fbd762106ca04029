# shellcheck shell=bash
# Installs the compiler and the C libraries, and builds presets.

# shellcheck source=cmake/pins.env
source "$LEAT_ROOT/cmake/pins.env"

# native_prefix: prints where librdkafka and RocksDB go. cmake/Dependencies.cmake has the same name.
native_prefix() {
    echo "$LEAT_CACHE/native-rdkafka$RDKAFKA_PINNED-rocksdb$ROCKSDB_PINNED"
}

# ensure_native: installs what any GCC preset needs.
ensure_native() {
    apt_install gcc libc6-dev cmake ninja-build pkgconf ca-certificates \
        libcriterion-dev libexpat1-dev libgnutls28-dev libjansson-dev libmicrohttpd-dev \
        libmimalloc-dev libprotobuf-c-dev libxxhash-dev protobuf-c-compiler zlib1g-dev

    local prefix
    prefix=$(native_prefix)
    if [[ ! -e $prefix/.complete ]] &&
        pkg-config --exists "rdkafka >= $RDKAFKA_MINIMUM" "rocksdb >= $ROCKSDB_MINIMUM"; then
        pkg-config --exists libzstd || apt_install libzstd-dev
        pkg-config --exists liblz4 || apt_install liblz4-dev
        pkg-config --exists snappy || apt_install libsnappy-dev
        pkg-config --exists libcurl || apt_install libcurl4-openssl-dev
    else
        install_once "$prefix" create_conda_prefix
    fi
}

create_conda_prefix() {
    # RocksDB's other build replaces malloc with jemalloc, which would defeat the sanitizers.
    local packages=("librdkafka==$RDKAFKA_PINNED" "rocksdb ==$ROCKSDB_PINNED *_default")
    say "Installing librdkafka $RDKAFKA_PINNED and RocksDB $ROCKSDB_PINNED into $1"
    conda_install "$1" "${packages[@]}"
}

# configure_preset PRESET: installs what it needs and makes build/PRESET.
configure_preset() {
    ensure_native
    if [[ $1 == clang || $1 == fuzz ]]; then
        # libFuzzer is written in C++, and llvm-14 has the symbolizer for its reports.
        apt_install clang libclang-rt-14-dev g++ llvm-14
    fi
    with_lock "$LEAT_ROOT/build/$1.lock" cmake -S "$LEAT_ROOT" --preset "$1" --log-level=WARNING \
        >/dev/null
}

# build_preset PRESET [TARGET...]: configures it and builds the targets, or else everything.
build_preset() {
    local preset=$1
    shift
    configure_preset "$preset"
    with_lock "$LEAT_ROOT/build/$preset.lock" \
        cmake --build "$LEAT_ROOT/build/$preset" --target "${@:-all}" >&2
}
