# shellcheck shell=bash disable=SC2034,SC2154
# What the checks of installing share. They set $root to the checkout.

fail() {
    echo "$*" >&2
    exit 1
}

# is_demo_vector COMMAND...: what it prints is within a relative L2 error of 1e-5 of the float64 model's.
is_demo_vector() {
    "$@" >printed.txt
    paste <(xargs -n1 <printed.txt) <(xargs -n1 <"$root/tools/demo/expected.txt") |
        awk 'NF != 2 || $1 !~ /^[-+0-9.eE]+$/ { bad = 1 } { error += ($1 - $2) ^ 2; norm += $2 ^ 2 }
             END { exit bad || error > 1e-10 * norm }' || fail "$1 does not give the demo's vector"
}

EMBED_IN_PYTHON='import mmt, pathlib, sys
model, picture, tokens = map(pathlib.Path, sys.argv[1:])
print(*mmt.load(model).embed(images=[picture], tokens=[tokens])[0])'
