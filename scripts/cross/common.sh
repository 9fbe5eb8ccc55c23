# shellcheck shell=sh
# What the cross builds share. Source scripts/common.sh first.

cache=$PWD/.cache

# Waits for any other run that uses the same folders. Children must not inherit descriptor 9 if
# they may outlive the script.
take_turn() {
    mkdir -p "$cache"
    exec 9>"$cache/$1.lock"
    flock --nonblock 9 || {
        say "Waiting for another run to end"
        flock 9
    }
}

# apt_download FOLDER deb|deb-src ARCHITECTURE ARGUMENTS OF apt-get
# Uses the machine's archives through lists of its own, so that the machine's stay as they are.
apt_download() (
    cd "$1" || exit
    type=$2 architecture=$3
    shift 3
    state=$(mktemp -d)
    trap 'rm -rf "$state"' EXIT
    mkdir -p "$state/sources" "$state/lists/partial"
    for file in /etc/apt/sources.list /etc/apt/sources.list.d/*; do
        [ ! -f "$file" ] || sed -e "s/^deb /$type /" -e "s/^Types:.*/Types: $type/" "$file" \
            >"$state/sources/$(basename "$file")"
    done
    private_apt() {
        apt-get -qq -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$state/sources" \
            -o Dir::State::Lists="$state/lists" -o Dir::State::status=/dev/null \
            -o Dir::Cache="$state" -o APT::Sandbox::User="$(id -un)" -o Acquire::Languages=none \
            -o APT::Architecture="$architecture" -o APT::Architectures="$architecture" \
            "$@" >>"$state/log" 2>&1
    }
    # An archive with nothing of this kind fails the update, which matters only if more fails.
    private_apt update || true
    private_apt "$@" || {
        cat "$state/log" >&2
        exit 1
    }
)

# describe_cmocka FOLDER INCLUDE-FOLDER LIBRARY-FOLDER
describe_cmocka() {
    cat >"$1/cmocka.pc" <<END
Name: cmocka
Description: CMocka for a cross build
Version: 1.1
Cflags: -I\${pcfiledir}/$2
Libs: -L\${pcfiledir}/$3 -lcmocka
END
}

# cross_build FOLDER MACHINE [OPTIONS OF meson setup], for scripts/cross/MACHINE.ini
cross_build() {
    cross_setup "$@"
    compile "$1"
}

cross_setup() {
    folder=$1 machine=$2
    shift 2
    [ ! -f "$folder/build.ninja" ] || return 0
    mkdir -p "$folder"
    # Meson 0.61 cannot name a path from a cross file's own folder.
    printf "[constants]\ntop = '%s'\ncache = top / '.cache'\n" "$PWD" >"$folder/paths.ini"
    # Stack traces need only the lines, and full debug information makes the build much slower.
    configure "$folder" --cross-file "$folder/paths.ini" --cross-file "scripts/cross/$machine.ini" \
        -Dwerror=true -Dlibdir=lib -Dc_args=-g1 "$@"
}

need_zig() {
    need_python_packages scripts/cross/cross-requirements.txt
    export ZIG_GLOBAL_CACHE_DIR="$cache/zig" ZIG_LOCAL_CACHE_DIR="$cache/zig"
}

need_arm_tools() {
    need_compiler
    need_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross pkg-config qemu-user
    cmocka=$cache/cmocka-arm64
    [ ! -f "$cmocka/cmocka.pc" ] || return 0
    say "Unpacking Debian's libcmocka0 and libcmocka-dev for arm64 into .cache/"
    rm -rf "$cmocka"
    mkdir -p "$cmocka"
    apt_download "$cmocka" deb arm64 download libcmocka0 libcmocka-dev
    for package in "$cmocka"/*.deb; do
        dpkg-deb --extract "$package" "$cmocka"
    done
    describe_cmocka "$cmocka" usr/include usr/lib/aarch64-linux-gnu
}

fail() {
    echo "FAILED: $*" >&2
    exit 1
}
