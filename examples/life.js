// Conway's Game of Life, on a board whose edges wrap around.

// Each cell is a square of this.constants.zoom pixels.
function paint(cells) {
    const zoom = this.constants.zoom;
    const alive = cells[Math.floor(this.thread.y / zoom)][Math.floor(this.thread.x / zoom)];
    if (this.thread.x % zoom === 0 || this.thread.y % zoom === 0) this.color(0.12, 0.14, 0.2);
    else if (alive) this.color(1, 0.8, 0.2);
    else this.color(0.06, 0.07, 0.12);
}

function step(cells) {
    const { x, y } = this.thread;
    const width = this.output.x, height = this.output.y;
    let neighbours = -cells[y][x];
    for (let dy = -1; dy <= 1; dy++) {
        for (let dx = -1; dx <= 1; dx++) {
            neighbours += cells[(y + dy + height) % height][(x + dx + width) % width];
        }
    }
    return neighbours === 3 || (neighbours === 2 && cells[y][x] === 1) ? 1 : 0;
}
