# shellcheck shell=bash
# Installs Debian packages, folders in the cache, and the Python environment. Each function does
# nothing when its work is already done, and is safe beside another run and after an interrupted one.

LEAT_VENV=$LEAT_CACHE/venv

# apt_install PACKAGE...: installs those that are missing. Without dpkg it cannot tell, and leaves
# the complaint to whatever needs them.
apt_install() {
    have dpkg-query || return 0
    local installed package missing=()
    installed=$(dpkg-query --show --showformat='${db:Status-Status} ${Package}\n' "$@" \
        2>/dev/null || true)
    for package; do
        grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
    done
    ((${#missing[@]} == 0)) || with_lock "$LEAT_CACHE/apt.lock" run_apt "${missing[@]}"
}

run_apt() {
    local as_root=(env DEBIAN_FRONTEND=noninteractive)
    local by_hand="As root, run: apt-get update && apt-get install $*"
    if ((EUID != 0)); then
        if ! have sudo || ! { sudo -n true 2>/dev/null || sudo -v; }; then
            die "packages are missing, and installing them takes root or sudo. $by_hand"
        fi
        as_root=(sudo "${as_root[@]}")
    fi
    say "Installing with apt: $*"
    local apt=("${as_root[@]}" apt-get -qq -o DPkg::Lock::Timeout=600 -o Dpkg::Use-Pty=0)
    # One unreachable source fails the update, though the others may have all that we need.
    "${apt[@]}" update >&2 || say "apt-get update failed; trying with the lists at hand."
    "${apt[@]}" install --yes --no-install-recommends "$@" </dev/null >/dev/null ||
        die "apt could not install everything. $by_hand"
}

# install_once FOLDER COMMAND...: unless FOLDER is complete, removes it and runs `COMMAND... FOLDER`.
# Folders are filled in place, since conda prefixes and Python environments cannot be moved.
install_once() {
    [[ -e $1/.complete ]] || with_lock "$1.lock" fill_folder "$@"
}

fill_folder() {
    local folder=$1
    shift
    [[ ! -e $folder/.complete ]] || return 0
    rm -rf "$folder"
    "$@" "$folder" >&2
    touch "$folder/.complete"
}

# conda_install FOLDER PACKAGE...: makes a new prefix with these packages from conda-forge.
conda_install() {
    if have micromamba; then
        micromamba create --quiet --yes --prefix "$1" --override-channels --channel conda-forge \
            "${@:2}"
    else
        ensure_venv
        "$LEAT_VENV/bin/python" "$LEAT_ROOT/scripts/lib/conda_install.py" "$@"
    fi
}

# ensure_venv: makes $LEAT_VENV, with the packages of requirements.txt.
ensure_venv() {
    # An environment dies with the interpreter that it points to.
    if [[ -e $LEAT_VENV/.complete && ! -x $LEAT_VENV/bin/python ]]; then
        rm -f "$LEAT_VENV/.complete"
    fi
    install_once "$LEAT_VENV" create_venv
    cmp -s "$LEAT_ROOT/requirements.txt" "$LEAT_VENV/requirements.txt" ||
        with_lock "$LEAT_VENV.lock" install_requirements
}

create_venv() {
    python3 -c 'import ensurepip' 2>/dev/null || apt_install python3 python3-venv ca-certificates
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        die "python3 must be version 3.11 or newer."
    python3 -m venv "$1"
}

install_requirements() {
    say "Installing Python packages into $LEAT_VENV"
    # pip trusts a package that it was interrupted in, so the next run must start afresh.
    rm -f "$LEAT_VENV/.complete"
    "$LEAT_VENV/bin/python" -m pip install --quiet --disable-pip-version-check \
        --requirement "$LEAT_ROOT/requirements.txt" >&2
    cp "$LEAT_ROOT/requirements.txt" "$LEAT_VENV/requirements.txt"
    touch "$LEAT_VENV/.complete"
}
