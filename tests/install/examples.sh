#!/usr/bin/env bash
# usage: tests/install/examples.sh BIN_FOLDER
# The C examples on the tiny models. The answer and the cosines follow from transformers' results in expected.json.
set -euo pipefail
data=$(dirname "$0")/../data
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cp "$data/golden/picture.png" "$data/models/tall.png" "$data/models/clip/config.json" "$folder"

"$1/example-ask" "$data/models/vilt-vqa" "$folder/picture.png" 'How many cats are there?' |
    diff - <(echo 'ankle boot')
"$1/mmt-embed" -m "$data/models/clip" --batch "$folder" -o "$folder/out.npy" 2>/dev/null
"$1/example-search" "$data/models/clip" "$folder/out.npy" "Two dogs, playing in the café's 42 gardens ##!" |
    diff - <(printf '%s\t%s\n' -0.1087 picture.png -0.2263 tall.png)
