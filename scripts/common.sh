# shellcheck shell=sh
# What the scripts share. They run from the top of the checkout.

venv=.cache/venv
# Tests and benchmarks import ONNX Runtime, which would otherwise report to its maker.
export ORT_DISABLE_TELEMETRY=1

say() {
    printf '\n== %s\n' "$*"
}

as_root() {
    if [ "$(id -u)" = 0 ]; then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        echo "this needs root, and there is no sudo: $*" >&2
        return 1
    fi
}

# CI runs scripts side by side, and neither apt nor pip can share its work.
one_at_a_time() {
    mkdir -p .cache
    (
        flock 8
        "$@"
    ) 8>.cache/install.lock
}

# Installs those of the named Debian packages that are missing, and says so first.
need_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu, so nothing is installed. It needs the likes of: $*" >&2
        return 0
    fi
    missing=
    for package in "$@"; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
            missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    say "Installing with apt-get:$missing"
    # shellcheck disable=SC2086 # a list of words
    one_at_a_time install_packages $missing
}

install_packages() {
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@"
}

# need_conda_package NAME=VERSION installs it from conda-forge in .cache/NAME, without what it
# depends on. It fails where there is no micromamba.
need_conda_package() {
    prefix=$PWD/.cache/${1%%=*}
    [ ! -d "$prefix/conda-meta" ] || return 0
    command -v micromamba >/dev/null || return 1
    say "Installing with micromamba into .cache/: $1"
    micromamba create -q -y -p "$prefix" -c conda-forge --no-deps "$1"
}

# Without dpkg-dev, Meson installs into lib64, where Debian's tools do not look.
need_compiler() {
    need_packages dpkg-dev gcc libc6-dev meson ninja-build
}

# Installs a file of pinned Python packages into $venv, unless that has been done.
need_python_packages() {
    stamp="$venv/$(basename "$1").installed"
    cmp -s "$1" "$stamp" && return 0
    need_packages ca-certificates python3-venv
    say "Installing with pip into $venv: $(grep -v '^#' "$1" | sed 's/ *;.*//' | tr '\n' ' ')"
    [ -x "$venv/bin/pip" ] || python3 -m venv "$venv"
    one_at_a_time "$venv/bin/pip" install --quiet --disable-pip-version-check --requirement "$1"
    cp "$1" "$stamp"
}

# configure FOLDER [OPTIONS OF meson setup]
configure() {
    folder=$1
    shift
    if [ -f "$folder/build.ninja" ]; then
        set -- --reconfigure "$@"
    fi
    mkdir -p "$folder"
    meson setup "$@" "$folder" >"$folder/setup.log" || {
        cat "$folder/setup.log"
        return 1
    }
}

# compile FOLDER
compile() {
    ninja -C "$1" -k 0 >"$1/build.log" || {
        grep -v '^\[[0-9]*/[0-9]*\]' "$1/build.log"
        return 1
    }
}

# build FOLDER [OPTIONS OF meson setup]
build() {
    configure "$@" || return
    compile "$1"
}

# run_tests FOLDER [OPTIONS OF meson test]
run_tests() {
    folder=$1
    shift
    status=0
    meson test -C "$folder" --print-errorlogs "$@" || status=$?
    python3 scripts/tally.py "$folder/meson-logs"
    return $status
}
