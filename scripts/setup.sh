#!/usr/bin/env bash
# The set-up steps of the Makefile and of CI, for Debian and Ubuntu. Run it from the repository's root.
#
#   setup.sh packages NAME...   install those of these system packages that are missing
#   setup.sh venv EXTRA         make .venv, and install the project there with that extra
#   setup.sh device             install PoCL unless an OpenCL device works
set -euo pipefail

python=${PYTHON:-python3}

fail() {
    echo "error: $*" >&2
    exit 1
}

as_root() {
    if [ "$(id -u)" = 0 ]; then
        "$@"
    else
        command -v sudo >/dev/null || fail "there is no sudo; run this as root, then try again: $*"
        sudo "$@"
    fi
}

packages() {
    command -v apt-get >/dev/null || fail "there is no apt-get; install your system's equivalent of: $*"
    local name missing=()
    for name in "$@"; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null)" = installed ] || missing+=("$name")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "Installing with apt-get: ${missing[*]}"
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

venv() {
    if ! .venv/bin/python -m pip --version >/dev/null 2>&1; then
        command -v "$python" >/dev/null || packages "$python"
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
            fail "ocl_dnn needs Python 3.11 or later; name one, as in: make demo PYTHON=python3.11"
        "$python" -c 'import ensurepip' 2>/dev/null || packages "$(basename "$python")-venv"
        "$python" -m venv --clear .venv
    fi
    echo "Installing ocl_dnn[$1] into .venv"
    .venv/bin/python -m pip install --quiet --disable-pip-version-check --editable ".[$1]"
}

device() {
    # A failed import must stop here, and not pass for a missing device.
    local count
    count=$(.venv/bin/python -c 'import ocl_dnn; print(len(ocl_dnn.devices()))')
    [ "$count" = 0 ] || return 0
    echo "No OpenCL device works here, so PoCL, which runs OpenCL on the CPU, will be installed."
    packages pocl-opencl-icd
    .venv/bin/ocl-dnn devices
}

case ${1:-} in
packages | venv | device) "$@" ;;
*) fail "usage: $0 packages NAME... | venv EXTRA | device" ;;
esac
