#!/usr/bin/env bash
# sysroot.sh DIRECTORY PACKAGE...: unpacks Debian's arm64 packages there, with all that they need.
# apt gets a state of its own, so the machine's packages and architectures stay as they are.
set -euo pipefail
root=$1
shift
[[ $(cat "$root/packages.txt" 2>/dev/null) != "$*" ]] || exit 0
rm -rf "$root"
mkdir -p "$root/apt/lists/partial" "$root/apt/archives/partial"
touch "$root/apt/status"
apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1
  -o APT::Sandbox::User="$(id -un)" -o Dir::State="$root/apt" -o Dir::State::status="$root/apt/status"
  -o Dir::Cache="$root/apt")
"${apt[@]}" update
"${apt[@]}" install -y --download-only --no-install-recommends "$@" >/dev/null
for package in "$root"/apt/archives/*.deb; do dpkg -x "$package" "$root"; done
rm -r "$root/apt"
find "$root" -type l -lname '/*' | while read -r link; do
  ln -sfn "$root$(readlink "$link")" "$link"
done
echo "$*" >"$root/packages.txt"
