#!/usr/bin/env bash
# Holds the tree to docs/architecture.md, and prints each line that breaks it.
set -uo pipefail
cd "$(dirname "$0")/.." || exit
failed=0

# A folder, and the others whose headers it may include. Any may include the public header.
declare -A allowed=(
    [src/api]='models load nn kernels settings weights image text base'
    [src/models]='load nn kernels settings weights image text base'
    [src/load]='nn kernels settings weights image text base'
    [src/nn]='kernels base'
    [src/kernels]='base'
    [src/settings]='base'
    [src/weights]='base'
    [src/image]='kernels base'
    [src/text]='base'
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

# No file includes itself by way of others. A source file and its header count as one.
grep -rE --include='*.[ch]' '^#include "' src tools |
    sed -E 's|^[a-z]+/||; s|\.[ch]:#include "| |; s|\.h".*||' | tsort >/dev/null || failed=1

# Only src/models names a published family. The exceptions are values in files that other programs write.
published=$(grep -o 'X([a-z0-9]*)' src/models/families.c | tr -d 'X()' | grep -vE '^(mmt|classifier)$' | paste -sd '|')
grep -rn --include='*.[ch]' '' include src tools/cli | grep -v '^src/models/' |
    sed -E 's/clip_bpe|sentence_bert_config|Bert(Normalizer|PreTokenizer|Processing)//g' |
    grep -iE "(^|[^a-z])($published)([^a-z]|Tokenizer|Image|Model|$)" && failed=1

# base/cpu asks the processor what it has, and pauses it in a spin.
grep -rnE --include='*.[ch]' 'intrin\.h|arm_neon\.h|\b_mm(256|512)?_|__builtin_ia32|__asm' src tools |
    grep -vE '^src/(kernels/|base/cpu\.)' && failed=1

# The tools run without the tests.
grep -rnE --include='*.py' '"tests/|from (conftest|make_[a-z]+|test_[a-z]+) ' tools && failed=1
exit $failed
