# shellcheck shell=bash
# Installs Trino, which queries the lake's tables in the tests.

TRINO_PINNED=434

# ensure_trino: prints the conda prefix that has the server, and the Java that it runs on.
ensure_trino() {
    local prefix=$LEAT_CACHE/trino-$TRINO_PINNED
    install_once "$prefix" create_trino_prefix
    echo "$prefix"
}

create_trino_prefix() {
    say "Installing Trino $TRINO_PINNED into $1"
    conda_install "$1" "trino-server==$TRINO_PINNED" "openjdk=17"
}
