// The Mandelbrot set in black, on a ground that shows how soon each point escapes. `span` is the width of the view.
function mandelbrot(centreX, centreY, span) {
    const step = span / this.output.x;
    const cx = centreX + (this.thread.x - this.output.x / 2) * step;
    const cy = centreY + (this.thread.y - this.output.y / 2) * step;
    let x = 0, y = 0, count = 0;
    while (count < this.constants.iterations && x * x + y * y < 256) {
        const next = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next;
        count++;
    }
    if (count === this.constants.iterations) {
        this.color(0, 0, 0, 1);
    } else {
        // How far the last step overshot smooths the bands between whole counts.
        const phase = Math.sqrt(count + 4 - Math.log2(Math.log2(x * x + y * y)));
        this.color(0.5 + 0.5 * Math.cos(phase + 1.3), 0.5 + 0.5 * Math.cos(phase + 1.9), 0.5 + 0.5 * Math.cos(phase + 2.5), 1);
    }
}
