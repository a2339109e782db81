# shellcheck shell=bash
# What the scripts in this folder and .ci/run share.
set -eu -o pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# enter_build FOLDER [CONFIGURE ARGUMENT]...: changes to that folder under the root, and
# configures it the first time. Its prefix is the one that the tests install into.
enter_build() {
    [[ -x $root/configure ]] || "$root/autogen.sh" 2>&1 | sed '/^libtoolize:\|: installing /d'
    mkdir -p "$root/$1"
    cd "$root/$1" || exit
    [[ -f Makefile ]] || "$root/configure" --quiet --prefix="$PWD/test-prefix" "${@:2}"
}

# Autoconf allows no other build beside one inside the tree, so such a build is used as it is.
enter_default_build() {
    if [[ -f $root/config.status ]]; then
        enter_build .
    else
        enter_build "${PINION_BUILD_FOLDER:-build}"
    fi
}

# make_for_tests TARGET...: make, with the rules for test programs and for test-prefix
make_for_tests() {
    make -s -j "$(nproc)" -f Makefile -f "$root/tests/programs.mk" "$@"
}
