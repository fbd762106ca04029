# shellcheck shell=bash
# What every script starts with: strict mode, the project's folders, and messages. Sourcing this
# also brings in the functions of the other files here; docs/development.md lists them.
#
# Messages go to standard error, so that a function's standard output is its result.

set -euo pipefail
shopt -s inherit_errexit

LEAT_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
LEAT_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/leat

say() {
    printf '%s\n' "$*" >&2
}

die() {
    say "${0##*/}: $*"
    exit 1
}

have() {
    command -v "$1" >/dev/null
}

# Prints the comment that opens the running script.
usage() {
    sed -n '1d; /^#/!q; s/^# \{0,1\}//p' "$0"
}

# with_lock FILE COMMAND...: runs COMMAND in a subshell, while no one else holds FILE.
with_lock() (
    local file=$1
    shift
    mkdir -p "${file%/*}"
    exec {lock}>>"$file"
    if ! flock --nonblock "$lock"; then
        say "Waiting for another run, which holds $file"
        flock "$lock"
    fi
    "$@"
)

# shellcheck source=scripts/lib/install.sh
source "$LEAT_ROOT/scripts/lib/install.sh"
# shellcheck source=scripts/lib/deploy.sh
source "$LEAT_ROOT/scripts/lib/deploy.sh"
# shellcheck source=scripts/lib/java.sh
source "$LEAT_ROOT/scripts/lib/java.sh"
# shellcheck source=scripts/lib/native.sh
source "$LEAT_ROOT/scripts/lib/native.sh"
# shellcheck source=scripts/lib/minio.sh
source "$LEAT_ROOT/scripts/lib/minio.sh"
# shellcheck source=scripts/lib/spark.sh
source "$LEAT_ROOT/scripts/lib/spark.sh"
# shellcheck source=scripts/lib/trino.sh
source "$LEAT_ROOT/scripts/lib/trino.sh"
