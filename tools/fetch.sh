#!/bin/sh
# Usage: fetch.sh BUILD NAME
# Unpacks a Vulkan driver or toolchain under BUILD/fetched, once, and prints its folder. It installs nothing in the
# system. If it cannot, it says why on stderr, and fails.
#   sdk          conda-forge's shaderc, headers, loader and validation layer, laid out as VULKAN_SDK expects
#   lavapipe     conda-forge's lavapipe
#   swiftshader  the SwiftShader of Debian's Chromium
#   llama.cpp    conda-forge's llama.cpp for the processor, which is a benchmark's peer
set -eu

name=$2
mkdir -p "$1/fetched"
folder=$(realpath "$1/fetched")/$name
log=$folder.log

lacks() {
    ! command -v "$1" >/dev/null && echo "could not get $name: it needs $1, which is not installed" >&2
}

from_conda() {
    lacks micromamba && exit 1
    micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$@" >"$log" 2>&1
}

from_debian() {
    lacks apt-get && exit 1
    mkdir -p "$folder"
    (cd "$folder" && apt-get download "$1" && dpkg-deb -x ./*.deb . && rm ./*.deb) >"$log" 2>&1
}

fetch() {
    case $name in
    sdk) from_conda shaderc spirv-tools libvulkan-headers libvulkan-loader vulkan-validation-layers ;;
    lavapipe) from_conda 'mesa-lavapipe>=26.2' ;;
    llama.cpp) from_conda 'llama.cpp=*=cpu*' ;;
    swiftshader) from_debian chromium-common ;;
    *) echo "$0: there is no '$name' to fetch" >&2 && exit 2 ;;
    esac
}

if [ ! -e "$folder/fetched" ]; then
    rm -rf "$folder"
    fetch || { echo "could not get $name: $(grep . "$log" | tail -1) (see $log)" >&2 && exit 1; }
    touch "$folder/fetched"
fi
echo "$folder"
