#!/usr/bin/env bash
# usage: .ci/sysroot.sh FOLDER PACKAGE...
# Unpacks Debian's arm64 packages and their dependencies into a new folder. The machine's own are not touched.
set -euo pipefail
work=$1.partial
rm -rf "$work"
mkdir -p "$work"/{lists/partial,archives/partial,root}
touch "$work/status"
apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
    -o Dir::State="$work" -o Dir::State::status="$work/status" -o Dir::Cache="$work" -o Debug::NoLocking=1)
"${apt[@]}" update || true # one unreachable source need not stop the download
"${apt[@]}" install -y --download-only --no-install-recommends "${@:2}"
for package in "$work"/archives/*.deb; do
    dpkg-deb --extract "$package" "$work/root"
done
# An absolute link would lead out of the folder.
find "$work/root" -type l -lname '/*' | while read -r link; do
    ln -sfnr "$work/root$(readlink "$link")" "$link"
done
mv "$work/root" "$1"
rm -rf "$work"
