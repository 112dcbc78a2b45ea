#!/usr/bin/env bash
# Builds the fuzz targets, and runs each of those named, or all, for some seconds. docs/fuzzing.md has the rest.
#
#   scripts/fuzz.sh SECONDS [TARGET...]
set -euo pipefail

# Cargo calls this script in place of rustc for our own crates, so that only they are instrumented and built again.
if [[ -v WIREJUDGE_INSTRUMENT ]]; then
    [[ " $* " == *" --crate-name build_script_build "* ]] && exec "$@"
    exec "$@" -C lto=off -C passes=sancov-module -C llvm-args=-sanitizer-coverage-level=4 \
        -C llvm-args=-sanitizer-coverage-inline-8bit-counters -C llvm-args=-sanitizer-coverage-pc-table \
        -C llvm-args=-sanitizer-coverage-trace-compares
fi

script=$(realpath "$0")
cd "$(dirname "$script")/.."
built=${CARGO_TARGET_DIR:-target}/debug
work=${CARGO_TARGET_DIR:-target}/fuzz
seconds=${1:?say for how many seconds each target is to run}
shift

all=() programs=()
for source in userspace/fuzz/src/bin/fuzz-*.rs; do
    name=$(basename "$source" .rs)
    all+=("${name#fuzz-}")
    programs+=(--bin "$name")
done
(($# > 0)) || set -- "${all[@]}"
for target; do
    [[ " ${all[*]} " == *" $target "* ]] || { echo "error: the targets are ${all[*]}, not $target" >&2 && exit 2; }
done

build() {
    cargo build --locked --workspace --features wirejudge-fuzz/driver,libfuzzer-sys/link_libfuzzer "$@"
}
build --bin sow
"$built/sow" "$work"
WIREJUDGE_INSTRUMENT=1 RUSTC_WORKSPACE_WRAPPER=$script build "${programs[@]}"

status=0
for target; do
    # libFuzzer takes zero for no limit.
    ((seconds > 0)) || break
    echo "== $target"
    folder=$work/$target
    if RAYON_NUM_THREADS=1 "$built/fuzz-$target" "$folder/corpus" -dict="$folder/dictionary" -artifact_prefix="$folder/" \
        -max_total_time="$seconds" -max_len=8192 -timeout=60 -print_final_stats=1 &>"$folder/log"; then
        grep -E 'DONE|^Done' "$folder/log"
    else
        tail -n 30 "$folder/log"
        status=1
    fi
done
exit $status
