#!/usr/bin/env bash
# usage: tests/install/windows.sh WINDOWS_BUILD ITS_COMPILER LINUX_BUILD
# The Windows programs and the DLL, under Wine.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
windows=$1 compiler=$2 linux=$3
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export LC_ALL=C.UTF-8
cp -r "$root/tools/demo" model
mkdir 'Fotos 写真'
cp model/picture.png 'Fotos 写真/café.png'
cp "$root/tests/data/image/420.jpg" photo.jpg

for precision in f32 i16 i8; do
    for picture in 'Fotos 写真/café.png' photo.jpg; do
        options=(--text 'what is on the left' --precision "$precision" --backend avx2-plain --format npy)
        wine "$windows/bin/mmt-embed.exe" -m '.\model\model.safetensors' -i "${picture/\//\\}" "${options[@]}" >ours.npy
        "$linux/bin/mmt-embed" -m model -i "$picture" "${options[@]}" | cmp - ours.npy
    done
done
echo "the same bits as on Linux"

for item in $(seq 600); do
    ln model/picture.png "Fotos 写真/$item.png"
    echo "what is at the top" >"Fotos 写真/$item.txt"
done
rm 'Fotos 写真/café.png'
job=(-m model --batch 'Fotos 写真' --backend avx2-plain --threads 1)
wine "$windows/bin/mmt-embed.exe" "${job[@]}" -o out.npy &
until [[ -s out.npy.journal.partial ]]; do
    kill -0 $!
    sleep 0.05
done
wine "$windows/bin/mmt-embed.exe" "${job[@]}" -o out.npy 2>second.txt || true
grep -q 'another job is writing it' second.txt
kill -KILL $!
wait $! || sleep 1
[[ ! -e out.npy ]]
wine "$windows/bin/mmt-embed.exe" "${job[@]}" -o out.npy 2>&1 | grep -E ' [1-9][0-9]* rows kept, [1-9]'
wine "$windows/bin/mmt-embed.exe" "${job[@]}" -o out.npy --resume 2>&1 | grep '600 rows kept, 0 computed'
"$linux/bin/mmt-embed" "${job[@]}" -o whole.npy
cmp out.npy whole.npy
cmp out.npy.jsonl whole.npy.jsonl
echo "a killed batch resumes"

awk '/^```c$/ { inside = 1; next } inside && /^```/ { exit } inside' "$root/README.md" >example.c
"$compiler" example.c -o example.exe -I"$root/include" "$windows/lib/libmmt.dll.a"
cp "$windows/bin/libmmt.dll" .
wine example.exe model model/picture.png model/tokens.txt | tr -d '\r' | xargs |
    cmp - <("$linux/bin/mmt-embed" -m model -i model/picture.png -t model/tokens.txt)
echo "the README's example links against the DLL"
