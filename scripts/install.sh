#!/usr/bin/env bash
# Installs what the jobs named need and this machine lacks. It starts and enables no service, and apt asks nothing.
#
#   scripts/install.sh build|demo|test|guest|gvisor|bench|fuzz|lint|ebpf...
set -euo pipefail

scripts=$(dirname "$(realpath "$0")")
PATH=$PATH:/usr/sbin:/sbin

# PROGRAM=PACKAGE, HEADER=PACKAGE or MODULE.py=PACKAGE. The build's are for libxdp and libbpf, which xsk-rs compiles.
declare -A needs=(
    [build]="gcc=gcc make=make pkg-config=pkg-config clang=clang m4=m4
             stdio.h=libc6-dev libelf.h=libelf-dev zlib.h=zlib1g-dev"
    [demo]="ip=iproute2 nft=nftables"
    [test]="ip=iproute2 nft=nftables ping=iputils-ping ethtool=ethtool setpriv=util-linux prlimit=util-linux gzip=gzip
            tshark=tshark promtool=promtool iperf3=iperf3 radvd=radvd keepalived=keepalived bird=bird2
            prometheus=prometheus chromium=chromium systemd-analyze=systemd man=man-db tcpdump=tcpdump
            scapy.py=python3-scapy cryptography.py=python3-cryptography"
    [guest]="qemu-system-x86_64=qemu-system-x86 cpio=cpio gcc=gcc stdio.h=libc6-dev ip=iproute2"
    [gvisor]="go=golang-go gvisor=golang-gvisor-gvisor-dev"
    [bench]="suricata=suricata tcpdump=tcpdump tcpreplay=tcpreplay trafgen=netsniff-ng
             ip=iproute2 ethtool=ethtool iperf3=iperf3 gzip=gzip zstd=zstd"
    [fuzz]="g++=g++"
    [lint]="shellcheck=shellcheck ensurepip.py=python3-venv"
    [ebpf]="gcc=gcc stdio.h=libc6-dev"
)

fail() {
    echo "error: $*" >&2
    exit 1
}

is_at_least() {
    printf '%s\n' "$1" "$2" | sort --version-sort --check=quiet
}

has() {
    case $1 in
    *.h) [[ -f /usr/include/$1 ]] ;;
    *.py) /usr/bin/python3 -c "import ${1%.py}" 2>/dev/null ;;
    suricata) has_suricata_7 ;;
    gvisor) [[ -d ${GOPATH:-/usr/share/gocode}/src/gvisor.dev/gvisor ]] ;;
    *) command -v "$1" >/dev/null ;;
    esac
}

has_suricata_7() {
    [[ $(suricata -V 2>/dev/null) =~ version\ ([0-9]+) ]] && ((BASH_REMATCH[1] >= 7))
}

require_rust() {
    local least found
    least=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "$scripts/../Cargo.toml")
    if ! has cargo || ! found=$(rustc --version | cut -d' ' -f2); then
        fail "Rust $least or later is needed, and there is none on the PATH: install it with rustup"
    fi
    is_at_least "$least" "$found" ||
        fail "Rust $least or later is needed, but this is $found: run 'rustup update stable', or install rustup"
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo -- "$@"; fi
}

apt_get() {
    as_root env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 apt-get --quiet --yes \
        -o DPkg::Lock::Timeout=300 -o DPkg::Options::=--force-confold \
        -o DPkg::Path="$scripts/no-services:/usr/sbin:/usr/bin:/sbin:/bin" "$@"
}

apt_update() {
    apt_get update || echo "warning: not every package list could be updated; trying with those at hand" >&2
}

apt_install() {
    apt_get install --no-install-recommends --no-remove "$@" || fail "apt-get could not install $*; its reason is above"
}

# The version of a package that apt would install, without its epoch. Empty if there is none.
candidate() {
    LC_ALL=C apt-cache policy "$1" | sed -nE 's/^ *Candidate: ([0-9]+:)?([0-9].*)/\2/p'
}

# Where apt gets the main packages of a Debian suite. Empty if it does not.
# shellcheck disable=SC2016 # The field is apt's, not the shell's.
mirror_of() {
    apt-get indextargets --format '$(REPO_URI)' "Created-By: Packages" "Codename: $1" "Component: main" | sed -n 1p
}

# Installs a package in this version or a later one.
install_recent() {
    local package=$1 version=$2 offered
    offered=$(candidate "$package")
    # A backport may need other backports, which apt takes only when it is told the release.
    if is_at_least "$version" "$offered" && [[ $offered != *~bpo12* ]]; then
        apt_install "$package"
        return
    fi
    local mirror entry=/etc/apt/sources.list.d/bookworm-backports.list
    if [[ -z $(mirror_of bookworm-backports) ]]; then
        mirror=$(mirror_of bookworm)
        [[ -n $mirror ]] || fail "apt offers no $package $version here: install it from its makers' packages, and try again"
        echo "$package $version is in bookworm-backports: enabling that in $entry" >&2
        echo "deb $mirror bookworm-backports main" | as_root tee --append "$entry" >/dev/null
        apt_update
    fi
    apt_install --target-release bookworm-backports "$package"
}

install_packages() {
    has apt-get || fail "there is no apt-get here: install your system's equivalents of these Debian packages: $*"
    if ((EUID == 0)); then
        echo "Installing what is missing: $*" >&2
    else
        has sudo || fail "there is no sudo here: ask an administrator to install $*"
        echo "Installing what is missing, through sudo, which may ask for your password: $*" >&2
        sudo true || fail "sudo refused: ask an administrator to install $*"
    fi
    apt_update
    local package plain=()
    for package; do
        case $package in
        suricata) install_recent suricata 7 ;;
        golang-go) install_recent golang-go 1.22 ;;
        golang-gvisor-gvisor-dev) install_recent "$package" 0.0~20240729 ;;
        # Older releases have it only inside the server's package.
        promtool) if [[ -n $(candidate promtool) ]]; then plain+=(promtool); else plain+=(prometheus); fi ;;
        *) plain+=("$package") ;;
        esac
    done
    ((${#plain[@]} == 0)) || apt_install "${plain[@]}"
}

install_linters() {
    cargo fmt --version &>/dev/null && cargo clippy --version &>/dev/null && return
    rustup component add rustfmt clippy || fail "rustfmt and clippy are needed: install them the way you installed Rust"
}

install_ebpf_tools() {
    local version
    version=$(sed -n 's/.* linker_version=\([0-9.]*\).*/\1/p' "$scripts/build-ebpf.sh")
    [[ $(bpf-linker --version 2>/dev/null) == "bpf-linker $version" ]] ||
        cargo install bpf-linker --version "$version" --locked
    [[ -d ${RUST_SRC:-$(rustc --print sysroot)}/lib/rustlib/src/rust/library ]] || rustup component add rust-src ||
        fail "rust-src is needed: install it, and set RUST_SRC to the folder that holds its lib/rustlib"
}

(($# > 0)) || fail "name one or more jobs: ${!needs[*]}"
declare -A missing=()
for job; do
    [[ -v needs[$job] ]] || fail "there is no job '$job'; choose from: ${!needs[*]}"
    for need in ${needs[$job]}; do
        has "${need%=*}" || missing[${need#*=}]=1
    done
done

require_rust
((${#missing[@]} == 0)) || install_packages "${!missing[@]}"
for job; do
    case $job in
    lint) install_linters ;;
    ebpf) install_ebpf_tools ;;
    esac
done
