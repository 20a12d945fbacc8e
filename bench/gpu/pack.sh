#!/bin/sh
# Usage: pack.sh BUILD
# Makes BUILD/gpu-report, a folder that needs nothing else of this machine or of the repository.
set -eu

build=$1
make=${MAKE:-make}
folder=$build/gpu-report
most_megabytes=40

# Usage: add FILE FOLDER
add() {
    mkdir -p "$stage/$2"
    strip -o "$stage/$2/$(basename "$1")" "$1"
    add_needs_of "$1"
}

# The system's libraries are spares, for a machine that lacks them. glibc's are left out, as they must match its loader.
add_needs_of() {
    ldd "$1" | awk '$2 == "=>" { print $1, $3 }' | while read -r name path; do
        case $name:$path in
        libgpuc.so* | libc.so* | libm.so* | libdl.so* | libpthread.so* | librt.so*) continue ;;
        *:/lib/* | *:/usr/lib/*) into=spare ;;
        *) into=lib ;;
        esac
        [ -e "$stage/$into/$name" ] || strip -o "$stage/$into/$name" "$path"
    done
}

system_library() {
    PATH=$PATH:/sbin ldconfig -p | awk -v name="$1" '$1 == name { print $NF; exit }' | grep .
}

# The tests need the validation layer, and a loader that knows VK_DRIVER_FILES.
add_vulkan() {
    for name in libvulkan.so.1 libVkLayer_khronos_validation.so; do
        if [ -n "$sdk" ]; then path=$sdk/lib/$name; else path=$(system_library $name); fi
        add "$path" lib
    done
    mkdir "$stage/layer"
    cp "${sdk:-/usr}/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json" "$stage/layer"
    add "${sdk:-/usr}/bin/spirv-val" bin
}

# gpuc loads the image libraries when it needs them. NVIDIA's Vulkan driver loads the others even with no display, and
# containers seldom have them.
add_optional_libraries() {
    for name in $(strings "$built/libgpuc.so" | grep -x 'lib\(png\|jpeg\).*\.so\.[0-9]*') libEGL.so.1 libXext.so.6; do
        if path=$(system_library "$name"); then
            add "$path" spare
        else
            echo "There is no $name here to take along, so the other machine must have its own."
        fi
    done
}

# Only a current shaderc knows cooperative matrices.
if sdk=$(tools/fetch.sh "$build" sdk); then
    built=$build/current
else
    built=$build sdk=${VULKAN_SDK:-}
    echo "Going on with this machine's shaderc. If that is too old for cooperative matrices, they will not be measured."
fi
$make BUILD="$built" VULKAN_SDK="$sdk" report-programs

rm -rf "$folder"
stage=$folder/stage
mkdir -p "$stage/lib" "$stage/spare" "$stage/bench"
for program in gpuc libgpuc.so tests random-programs bench-gpu; do
    add "$built/$program" build
done
ln -s libgpuc.so "$stage/build/libgpuc.so.0"
for example in examples/*.c; do
    add "$built/shared/${example%.c}" build/examples
done
add "$built/shared/bench/models/worker" build/models
add_vulkan
add_optional_libraries
for name in "$stage"/lib/*; do
    rm -f "$stage/spare/$(basename "$name")"
done
cp -r tests examples include "$stage"
cp -r bench/kernels "$stage/bench"
cp --parents bench/gpu/pytorch_times.py bench/models/*.py bench/operators/*.py bench/peers/*.py "$stage"
printf '{"commit": "%s", "shaderc": "%s"}\n' "$(git describe --always --dirty 2>/dev/null || echo unknown)" \
    "$([ "$built" = "$build" ] && echo "the build machine's" || echo "conda-forge's")" >"$stage/origin.json"

tar -czf "$folder/gpuc.tar.gz" --owner=0 --group=0 -C "$stage" .
rm -rf "$stage"
cp bench/gpu/run.sh "$folder/run"
megabytes=$((($(wc -c <"$folder/gpuc.tar.gz") + 999999) / 1000000))
echo "$folder has $megabytes MB. Copy it to a machine with a GPU, and there start gpu-report/run."
[ "$megabytes" -lt "$most_megabytes" ] || { echo "It should be under $most_megabytes MB." >&2 && exit 1; }
