#!/usr/bin/env bash
# usage: tests/install/routes.sh BUILD_FOLDER ROUTE...
#
# Outside the checkout, gets libmmt as a user would and checks that it gives the demo's vector.
# Routes: pkg_config, find_package, fetch_content, wheel, pip_git, and deb, which needs root.
# fetch_content and pip_git take the last commit, not the working tree.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
build=$(realpath "$1")
commit() { git -C "$root" rev-parse HEAD; }
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# shellcheck source=tests/install/vector.sh
source "$root/tests/install/vector.sh"

run_example() {
    is_demo_vector "$@" "$demo" "$demo/picture.png" "$demo/tokens.txt"
}

only_mmt_symbols() {
    ! nm --extern-only --defined-only --format=just-symbols "$@" | grep -v '^mmt_' || fail "$* exports those"
}

# build_project FOLDER CMAKE_ARGS...
build_project() {
    cmake -S . -B "$@" -G Ninja -DCMAKE_EXPORT_COMPILE_COMMANDS=ON --log-level=WARNING >/dev/null
    cmake --build "$1" --parallel "$(nproc)" >build.log || fail "$(cat build.log)"
    run_example "$1/example"
    run_example "$1/example-static"
}

# shellcheck disable=SC2046 # pkg-config prints several words
route_pkg_config() {
    local -x PKG_CONFIG_PATH=$lib/pkgconfig
    cc -std=c11 -Wall -Wextra -Werror example.c -o shared $(pkg-config --cflags --libs mmt)
    cc -static example.c -o static $(pkg-config --static --cflags --libs mmt)
    LD_LIBRARY_PATH=$lib run_example ./shared
    run_example ./static
    only_mmt_symbols --dynamic "$lib/libmmt.so"
    only_mmt_symbols "$lib/libmmt.a"
}

route_find_package() {
    build_project found -DCMAKE_PREFIX_PATH="$scratch/moved"
}

route_fetch_content() {
    build_project fetched -DFETCH_FROM="file://$root" -DFETCH_TAG="$(commit)" \
        -DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON -DCMAKE_C_FLAGS=-ffast-math
    only_mmt_symbols fetched/_deps/mmt-build/lib/libmmt.a
    ! grep '"command".*example\.c' fetched/compile_commands.json | grep -E -e ' -(W|O|std=|D_GNU|fno-fast)' ||
        fail "libmmt changed its parent's flags"
}

python_gives_the_vector() {
    run_example "$1/bin/python" -c "$EMBED_IN_PYTHON"
}

# The package's own tests and the manual's examples run on the wheel too.
route_wheel() {
    python3 -m venv wheel
    wheel/bin/pip wheel --quiet --no-deps --wheel-dir dist "$root/tools/python"
    wheel/bin/pip install --quiet dist/libmmt-*.whl
    python_gives_the_vector wheel
    wheel/bin/pip install --quiet -r "$root/tools/requirements/python.txt"
    MMT_BUILD=$build wheel/bin/pytest --quiet -rs "$root/tests/python" "$root/tests/docs"
}

route_pip_git() {
    python3 -m venv from-git
    from-git/bin/pip install --quiet "git+file://$root@$(commit)#subdirectory=tools/python"
    python_gives_the_vector from-git
}

route_deb() {
    local demo=/usr/share/mmt/demo
    ! dpkg --status libmmt &>/dev/null || fail "libmmt is installed already, and this would remove it"
    cpack --config "$build/CPackConfig.cmake" -B deb >/dev/null
    trap 'dpkg --purge libmmt; rm -rf "$scratch"' EXIT
    dpkg --install deb/libmmt_*.deb
    is_demo_vector /usr/bin/mmt-embed -m $demo -i $demo/picture.png -t $demo/tokens.txt
    is_demo_vector /usr/bin/mmt-embed -m $demo -i $demo/picture.png -t $demo/tokens.txt --backend blas
    cc example.c -o packaged -lmmt
    run_example ./packaged
}

export PIP_DISABLE_PIP_VERSION_CHECK=1
awk '/^```c$/ { inside = 1; next } inside && /^```/ { exit } inside' "$root/README.md" >example.c
cp "$root/tests/install/CMakeLists.txt" .
cmake --install "$build" --prefix "$scratch/installed" >/dev/null
mv installed moved
lib=$(dirname "$(find "$scratch/moved" -name libmmt.a)")
demo=$scratch/moved/share/mmt/demo
[[ -f moved/share/man/man1/mmt-embed.1 ]] || fail "no man page was installed"
for route in "${@:2}"; do
    "route_$route"
    echo "$route: the demo's vector"
done
