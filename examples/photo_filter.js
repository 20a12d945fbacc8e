// An old print: sharpened, toned sepia, and darker towards the corners. As in GPU.js, a pixel is four numbers from 0
// to 1, and y runs upward.
function brightness(pixel) {
    return 0.299 * pixel[0] + 0.587 * pixel[1] + 0.114 * pixel[2];
}

function filter(image, weights) {
    let grey = 0;
    for (let dy = -1; dy <= 1; dy++) {
        for (let dx = -1; dx <= 1; dx++) {
            const x = Math.min(Math.max(this.thread.x + dx, 0), this.output.x - 1);
            const y = Math.min(Math.max(this.thread.y + dy, 0), this.output.y - 1);
            grey += weights[dy + 1][dx + 1] * brightness(image[y][x]);
        }
    }
    const across = this.thread.x / this.output.x - 0.5;
    const up = this.thread.y / this.output.y - 0.5;
    const light = grey * (1.3 - 2 * (across * across + up * up));
    this.color(light, light * 0.85, light * 0.62, 1);
}
