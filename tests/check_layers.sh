#!/usr/bin/env bash
# Includes point one way, and only src/kernels knows of instruction sets. Prints each line that breaks this.
set -uo pipefail
cd "$(dirname "$0")/.." || exit
failed=0

# A folder, and the others whose headers it may include. Any may include the public header.
declare -A allowed=(
    [src/api]='models nn kernels weights image text base'
    [src/models]='nn kernels weights image text base'
    [src/nn]='kernels base'
    [src/kernels]='base'
    [src/weights]='kernels base'
    [src/image]='kernels base'
    [src/text]='kernels base'
    [src/base]=''
    [tools/cli]='base'
    [tools/examples]=''
)
ours=$(basename -a src/*/ tools/*/ tests/*/ | paste -sd '|')
for folder in src/*/ tools/cli/ tools/examples/; do
    others=${allowed[${folder%/}]}
    grep -rnE --include='*.[ch]' "^ *# *include *[\"<](\.\.|$ours)/" "$folder" |
        grep -vE "include *\"($(basename "$folder")${others:+|}${others// /|})/" && failed=1
done

# base/cpu asks the processor what it has, and pauses it in a spin.
grep -rnE --include='*.[ch]' 'intrin\.h|arm_neon\.h|\b_mm(256|512)?_|__builtin_ia32|__asm' src tools |
    grep -vE '^src/(kernels/|base/cpu\.)' && failed=1
exit $failed
