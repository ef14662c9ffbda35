#!/usr/bin/env bash
# usage: tools/release/cross.sh ZIG TARGET FOLDER
#
# Makes FOLDER/TARGET: a C compiler for that target of zig's, and libmmt's dependencies as static libraries, built
# from Debian's source packages. `cmake -C FOLDER/TARGET/options.cmake` then builds with them.
set -euo pipefail
zig=$1 target=$2 sources=$3/sources prefix=$3/$2
[[ ! -f $prefix/finished ]] || exit 0

# The machine's own package lists are not touched.
fetch_sources() {
    local work=$sources.partial
    rm -rf "$work"
    mkdir -p "$work"/{lists/partial,parts}
    cd "$work"
    sed -n 's/^deb /deb-src /p' /etc/apt/sources.list >sources.list 2>/dev/null || true
    sed 's/^Types:.*/Types: deb-src/' /etc/apt/sources.list.d/debian.sources >parts/debian.sources 2>/dev/null || true
    local apt=(apt-get -qq -o APT::Sandbox::User="$(id -un)" -o Dir::State::lists="$work/lists" -o Dir::Cache="$work"
        -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts="$work/parts")
    "${apt[@]}" update || true # one unreachable source need not stop the download
    "${apt[@]}" source zlib libjpeg-turbo libwebp giflib jansson utf8proc cmocka >/dev/null
    mv "$work" "$sources"
}

write_tools() {
    local system=Linux tool
    [[ $target != *windows* ]] || system=Windows
    [[ $target != *macos* ]] || system=Darwin
    printf '#!/bin/sh\nexec "%s" cc -target %s -fno-sanitize=undefined "$@"\n' "$zig" "$target" >"$prefix/bin/cc"
    for tool in ar ranlib; do
        printf '#!/bin/sh\nexec "%s" %s "$@"\n' "$zig" $tool >"$prefix/bin/$tool"
    done
    printf '#!/bin/sh\nPKG_CONFIG_LIBDIR="%s/lib/pkgconfig" exec pkg-config "$@"\n' "$prefix" >"$prefix/bin/pkg-config"
    chmod +x "$prefix"/bin/*
    printf 'set(%s "%s" CACHE STRING "")\n' >"$prefix/options.cmake" \
        CMAKE_SYSTEM_NAME $system CMAKE_SYSTEM_PROCESSOR "${target%%-*}" CMAKE_C_COMPILER "$prefix/bin/cc" \
        CMAKE_AR "$prefix/bin/ar" CMAKE_RANLIB "$prefix/bin/ranlib" CMAKE_RC_COMPILER true CMAKE_INSTALL_NAME_TOOL true \
        PKG_CONFIG_EXECUTABLE "$prefix/bin/pkg-config" MMT_STB_INCLUDE "$prefix/include" \
        CMAKE_C_FLAGS_RELEASE '-O3 -DNDEBUG -g0' CMAKE_BUILD_TYPE Release CMAKE_POSITION_INDEPENDENT_CODE ON \
        CMAKE_INSTALL_LIBDIR lib
}

# compile NAME FLAGS SOURCE...: for a library that needs no configuring.
compile() {
    mkdir -p "$prefix/objects/$1"
    # shellcheck disable=SC2086 # there may be several flags
    printf '%s\n' "${@:3}" | (cd "$prefix/objects/$1" && xargs -d '\n' -n 1 -P "$(nproc)" ../../bin/cc -c -O3 -g0 -w -fPIC -fvisibility=hidden $2)
    find "$prefix/objects/$1" -type f -exec "$prefix/bin/ar" rcs "$prefix/lib/lib$1.a" {} +
}

# configure NAME SOURCE CMAKE_ARGS...: builds the CMake target NAME.
configure() {
    cmake -C "$prefix/options.cmake" -G Ninja -S "$2" -B "$prefix/objects/$1" -DCMAKE_C_FLAGS='-w -fvisibility=hidden' -DCMAKE_INSTALL_PREFIX="$prefix" "${@:3}"
    cmake --build "$prefix/objects/$1" --target "$1"
}

# describe MODULE LIBRARY [CFLAGS]
describe() {
    printf 'Name: %s\nDescription:\nVersion: 0\nCflags: -I%s/include %s\nLibs: -L%s/lib -l%s\n' \
        "$1" "$prefix" "${3:-}" "$prefix" "$2" >"$prefix/lib/pkgconfig/$1.pc"
}

build_libraries() {
    local zlib=("$sources"/zlib-*/) gif=("$sources"/giflib-*/) utf8=("$sources"/utf8proc-*/) webp=("$sources"/libwebp-*/)
    local jpeg=("$sources"/libjpeg-turbo-*/) json=("$sources"/jansson-*/) objects=$prefix/objects
    compile z -Dfdopen=fdopen "${zlib[0]}"{adler32,compress,crc32,deflate,inffast,inflate,inftrees,trees,uncompr,zutil}.c
    compile gif '' "${gif[0]}"{dgif_lib,gifalloc,openbsd-reallocarray}.c
    compile utf8proc -DUTF8PROC_STATIC "${utf8[0]}utf8proc.c"
    compile webp "-I${webp[0]} -DNDEBUG -DWEBP_USE_THREAD -DWEBP_EXTERN=extern" "${webp[0]}"src/{dec,demux,dsp,utils}/*.c
    configure jpeg-static "${jpeg[0]}" -DENABLE_SHARED=OFF -DWITH_TURBOJPEG=OFF -DREQUIRE_SIMD=ON
    configure jansson "${json[0]}" -DJANSSON_{BUILD_DOCS,EXAMPLES}=OFF -DJANSSON_WITHOUT_TESTS=ON
    cp "$objects"/{jpeg-static/libjpeg,jansson/lib/libjansson}.a "$prefix/lib"
    cp -r "${zlib[0]}"{zlib,zconf}.h "${gif[0]}gif_lib.h" "${utf8[0]}utf8proc.h" "${webp[0]}src/webp" /usr/include/stb/* \
        "${jpeg[0]}"{jpeglib,jmorecfg,jerror}.h "$objects"/{jpeg-static/jconfig.h,jansson/include/jansson*.h} "$prefix/include"
    describe zlib z
    describe libgif gif
    describe libutf8proc utf8proc -DUTF8PROC_STATIC
    describe libwebp webp
    describe libwebpdemux webp
    describe libjpeg jpeg
    describe jansson jansson
    local source
    for source in "${zlib[0]}" "${gif[0]}" "${utf8[0]}" "${webp[0]}" "${jpeg[0]}" "${json[0]}"; do
        cp "${source}debian/copyright" "$prefix/licences/$(basename "$source").txt"
    done
    cp /usr/share/doc/libstb-dev/copyright "$prefix/licences/stb.txt"
    cp "$(dirname "$zig")/LICENSE" "$prefix/licences/zig-runtime.txt"
    [[ $target != *windows* ]] || cp "$(dirname "$zig")/lib/libc/mingw/COPYING" "$prefix/licences/mingw-w64.txt"
}

build_cmocka() {
    local cmocka=("$sources"/cmocka-*/)
    local headers=(-DHAVE_{INTTYPES,SIGNAL,STRINGS}_H)
    compile cmocka "-I${cmocka[0]}include ${headers[*]} -DHAVE_GCC_THREAD_LOCAL_STORAGE" "${cmocka[0]}src/cmocka.c"
    cp "${cmocka[0]}include/cmocka.h" "$prefix/include"
    describe cmocka cmocka
}

[[ -d $sources ]] || (fetch_sources)
rm -rf "$prefix"
mkdir -p "$prefix"/{bin,include,lib/pkgconfig,licences}
write_tools
trap 'tail -n 40 "$prefix/log" >&3' EXIT
exec 3>&2 &>"$prefix/log"
build_libraries
build_cmocka
touch "$prefix/finished"
trap - EXIT
