# Command lines, which between them use every command and option.
set -eu

# expect PATTERN COMMAND...: it succeeds, and its standard output matches.
expect() {
    pattern=$1
    shift
    output=$("$@") || { echo "$* failed" && exit 1; }
    case $output in
    $pattern) ;;
    *) echo "$* printed: $output" && exit 1 ;;
    esac
}

status_of() {
    "$@" >/dev/null && echo 0 || echo $?
}

expect '*cpu *' gpuc devices
expect 'gpuc [0-9]*' gpuc --version
expect '*gpuc run*' gpuc --help
expect 1 status_of gpuc run -e 'float f(float a[]) { return a[2]; }' '[1,2]' --check
expect 1 status_of gpuc run -e 'int f(int n) { while (n != 7) n *= 2; return n; }' 1 --loop-limit 10
expect 2 status_of gpuc run -e x --no-such-option

expect '\[\[19, 22], \[43, 50]]' gpuc run kernels.gpuc --kernel matmul 'b=[[5,6],[7,8]]' '[[1,2],[3,4]]' \
    --schedule no-bounds,no-hoist,no-split,no-tile,no-unroll,no-lanes,no-stage --profile --trace trace.json
expect '*traceEvents*' cat trace.json
echo 'function twice(x) { return 2 * x; }' >helpers.js
expect '{"result": \[\[5, 7]], "twice": \[\[0, 2]]}' gpuc run --functions helpers.js --map twice --const c=5 \
    -e 'function() { return twice(this.thread.x) + this.constants.c; }' --output 2,1 --schedule none
expect '\[\[8], \[8]]' gpuc run -e 'x * by' by=2 'x=[[1],[1]]' --steps=3 --feed x --shape 2,1 --result-type i32
expect '\[true]' gpuc run -e 'random() < 1' --seed 7 --schedule tune
expect '{*"runs": 2,*"median": *}' gpuc run -e x '[[1,2]]' --bench 2 --schedule auto -o copy.csv
expect '1,2' cat copy.csv

printf 'price;units\n10,5;2\n20;\n99;9\n' >sales.csv
expect '\[\[10.5, 2], \[20, 4]]' gpuc run -e x sales.csv:price,units --delimiter ';' --decimal , --rows 2-3 --missing 4
for stored in stored.npy stored.json stored.csv stored.tsv; do
    expect '\[\[1, -2.5], \[3, 4]]' gpuc run -e x $stored
done
expect '\[\[\[255, 128, 0], \[1, 2, 3]]]' gpuc run -e x stored.png

expect '\[\[7.5, 0]]' gpuc infer dense.onnx 'x=[[1,2,3]]' --data-root .
expect '' gpuc infer dense.onnx '[[1,2,3]]' -o results
expect '\[\[7.5, 0]]' gpuc run -e x results/output_0.npy

expect '?*' gpuc compile -e x 'f32[4]' --emit ir
echo 'float triple(float x) { return 3.0 * x; }' >native.glsl
for format in glsl spirv spirv-asm; do
    expect '' gpuc compile -e 'triple(x)' 'f32[4]' --native-functions native.glsl --device vulkan --emit $format -o $format
done
expect '#version*' cat glsl

# An exported kernel's function has the name and the parameters that it had.
expect '' gpuc compile kernels.gpuc --kernel matmul 'f32[1,2]' 'f32[2,1]' --device cpu --emit c -o matmul.c
cat >caller.c <<'END'
const char *run_matmul(const float *a, const float *b, float *result);
int main(void) {
    float result = 0;
    return run_matmul((float[]){1, 2}, (float[]){3, 4}, &result) || result != 11;
}
END
${CC:-cc} -DGPUC_NO_MAIN -Wno-psabi caller.c matmul.c -lm -o caller
expect '' ./caller
