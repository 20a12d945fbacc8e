// What the programs of the GPU.js form need to run in Node.js. They follow this text, and then calls of run().
const files = require('fs');
const pool = new Int8Array(files.readFileSync(process.argv[2]));
const results = files.openSync(process.argv[3], 'w');

// A program is called with no receiver, so its `this` is the global object.
const position = globalThis.thread = {x: 0, y: 0, z: 0};
let a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, n0, n1, n2, n3, n4, n5;

function at4({start, specialEvery, sizes, strides}, i, j, k, l) {
    if (i < 0 || j < 0 || k < 0 || l < 0 || i >= sizes[0] || j >= sizes[1] || k >= sizes[2] || l >= sizes[3])
        return 0;
    const place = (start + i * strides[0] + j * strides[1] + k * strides[2] + l * strides[3]) % pool.length;
    if (!specialEvery || place % specialEvery)
        return pool[place];
    return pool[place] > 2 ? Infinity : pool[place] < -2 ? -Infinity : NaN;
}

const at1 = (a, i) => at4(a, i, 0, 0, 0);
const at2 = (a, i, j) => at4(a, i, j, 0, 0);
const at3 = (a, i, j, k) => at4(a, i, j, k, 0);

// One of the two programs is 0.
function run(whole, real, width, height, depth) {
    const program = whole || real, values = new Float64Array(width * height * depth);
    let count = 0;
    for (position.z = 0; position.z < depth; position.z++)
        for (position.y = 0; position.y < height; position.y++)
            for (position.x = 0; position.x < width; position.x++)
                values[count++] = program();
    files.writeFileSync(results, values);
}
