#!/usr/bin/env bash
# usage: tests/install/bare.sh DIST_FOLDER
# In a Debian root with no compiler, the archive gives the demo's vector. With Python added, so does the wheel.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
dist=$(realpath "$1")
bare=$(mktemp -d)
trap 'rm -rf "$bare"' EXIT
# shellcheck source=tests/install/vector.sh
source "$root/tests/install/vector.sh"
cd "$bare"

# shellcheck disable=SC1091 # the machine's own file
release=$(. /etc/os-release && echo "$VERSION_CODENAME")
# shellcheck disable=SC2016 # apt expands this
mirror=$(apt-get indextargets --format '$(REPO_URI)' "Release: $release" 'Origin: Debian' | sed -n 1p)
debootstrap --variant=minbase "$release" system "$mirror" >bootstrap.log || fail "$(tail bootstrap.log)"
[[ ! -e system/usr/bin/cc ]]

tar -xf "$dist"/libmmt-*-linux-x86_64.tar.gz -C system/opt --strip-components 1
demo=/opt/share/mmt/demo
pair=(-m "$demo" -i "$demo/picture.png" -t "$demo/tokens.txt")
is_demo_vector chroot system /opt/bin/mmt-embed "${pair[@]}"
echo "the archive: the demo's vector"

# Everything is downloaded out here, and so the root needs no network.
mkdir -p archives/partial
apt-get -qq -o Dir::State::status="$bare/system/var/lib/dpkg/status" -o Dir::Cache::archives="$bare/archives" \
    -o APT::Sandbox::User=root install -y --download-only --no-install-recommends python3-venv
find archives -name '*.deb' -exec dpkg-deb --extract {} python \;
tar -C python -c . | tar -C system -x --keep-directory-symlink
chroot system python3 -m venv /venv
version=$(chroot system python3 -c 'import sys; print(*sys.version_info[:2], sep=".")')
python3 -m pip download --quiet --only-binary :all: --python-version "$version" -d system/wheels "$dist"/libmmt-*.whl
chroot system /venv/bin/pip install --quiet --no-index --find-links /wheels libmmt
is_demo_vector chroot system /venv/bin/mmt-embed "${pair[@]}"
is_demo_vector chroot system /venv/bin/python -c "$EMBED_IN_PYTHON" "$demo" "$demo/picture.png" "$demo/tokens.txt"
echo "the wheel: the demo's vector"
