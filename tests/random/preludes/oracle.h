// What the programs of the C form need to be plain C. They follow this text, and then run_all().
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>

typedef unsigned uint;

static struct {
    struct {
        int x, y, z;
    } thread, local, group;
} this;

// ---- Arithmetic. A double or a long holds each operand exactly, and the result goes back to the first one's type.

#define min(a, b) ((__typeof__(a))lesser(a, b))
#define max(a, b) ((__typeof__(a))greater(a, b))
#define QUOTIENT(a, b) ((__typeof__(a))quotient(a, b))
#define REMAINDER(a, b) ((__typeof__(a))leftover(a, b))

static double lesser(double a, double b) {
    return isunordered(a, b) ? NAN : fmin(a, b);
}

static double greater(double a, double b) {
    return isunordered(a, b) ? NAN : fmax(a, b);
}

static int saturated(float a) {
    return isnan(a) ? 0 : (int)fmin(fmax(a, INT32_MIN), INT32_MAX);
}

static long quotient(long a, long b) {
    return b ? a / b : 0;
}

static long leftover(long a, long b) {
    return b ? a % b : 0;
}

static int magnitude(long a) {
    return (int)(a < 0 ? -a : a);
}

// ---- Inputs

typedef struct view {
    int start, special_every, sizes[4], strides[4];
} view;

static int8_t pool[1 << 16];
static view a0, a1, a2, a3, a4, a5, a6, a7, a8, a9;
static int n0, n1, n2, n3, n4, n5;

static float element(const view *a, uint i, uint j, uint k, uint l) {
    if (i >= a->sizes[0] || j >= a->sizes[1] || k >= a->sizes[2] || l >= a->sizes[3])
        return 0;
    int place =
        (a->start + i * a->strides[0] + j * a->strides[1] + k * a->strides[2] + l * a->strides[3]) % sizeof pool;
    if (!a->special_every || place % a->special_every)
        return pool[place];
    return pool[place] > 2 ? INFINITY : pool[place] < -2 ? -INFINITY : NAN;
}

#define at1(a, i) element(&a, i, 0, 0, 0)
#define at2(a, i, j) element(&a, i, j, 0, 0)
#define at3(a, i, j, k) element(&a, i, j, k, 0)
#define at4(a, i, j, k, l) element(&a, i, j, k, l)

// ---- Workgroups. Their threads are coroutines, which take turns from one barrier to the next.

enum {
    MOST_THREADS = 128
};

static ucontext_t turns, threads[MOST_THREADS];
static int subgroup_size, posted[MOST_THREADS];

static void barrier(void) {
    swapcontext(&threads[this.local.x], &turns);
}

#define shared static
#define CLEAR(array) (barrier(), memset(array, 0, sizeof array), barrier())
#define atomic_add(element, x) ((element) += (x))
#define atomic_max(element, x) ((element) = max(element, x))

// Gives the values of this thread's subgroup, by lane.
static const int *post(int x) {
    barrier();
    posted[this.local.x] = x;
    barrier();
    return posted + this.local.x / subgroup_size * subgroup_size;
}

#define SUBGROUP(name, start, lanes, step) \
    static int subgroup_##name(int x) {    \
        const int *values = post(x);       \
        int total = (start);               \
        for (int i = 0; i < (lanes); i++)  \
            total = (step);                \
        return total;                      \
    }

SUBGROUP(add, 0, subgroup_size, total + values[i])
SUBGROUP(min, x, subgroup_size, min(total, values[i]))
SUBGROUP(inclusive_add, 0, this.local.x % subgroup_size + 1, total + values[i])
SUBGROUP(exclusive_xor, 0, this.local.x % subgroup_size, total ^ values[i])
SUBGROUP(ballot, 0, subgroup_size, total | (uint)values[i] << i)

static int subgroup_shuffle(int x, uint lane) {
    return post(x)[lane % subgroup_size];
}

// ---- Running

static FILE *results;
static int (*int_program)(void);
static float (*float_program)(void);
static double values[MOST_THREADS];
static int running;

static void run_thread(void) {
    double value = int_program ? (double)int_program() : (double)float_program();
    values[this.local.x] = value;
    running--;
}

static void run_workgroup(int size) {
    static char stacks[MOST_THREADS][1 << 16];
    for (running = 0; running < size; running++) {
        getcontext(&threads[running]);
        threads[running].uc_stack = (stack_t){.ss_sp = stacks[running], .ss_size = sizeof stacks[running]};
        threads[running].uc_link = &turns;
        makecontext(&threads[running], run_thread, 0);
    }
    while (running > 0) {
        for (this.local.x = 0; this.local.x < size; this.local.x++) {
            this.thread.x = this.group.x * size + this.local.x;
            swapcontext(&turns, &threads[this.local.x]);
        }
    }
}

static void run_row(int width, int workgroup_size) {
    int size = workgroup_size ? workgroup_size : 1;
    for (int first = 0; first < width; first += size) {
        this.thread.x = first;
        this.local.x = 0;
        this.group.x = first / size;
        if (workgroup_size)
            run_workgroup(size);
        else
            run_thread();
        fwrite(values, sizeof(double), min(size, width - first), results);
    }
}

// One of the two programs is 0.
static void run(int (*whole)(void), float (*real)(void), int width, int height, int depth, int workgroup_size,
                int lanes) {
    int_program = whole;
    float_program = real;
    subgroup_size = lanes;
    for (this.thread.z = 0; this.thread.z < depth; this.thread.z++)
        for (this.thread.y = 0; this.thread.y < height; this.thread.y++)
            run_row(width, workgroup_size);
}

static void run_all(void);

// Takes the paths of the pool and of the results.
int main(int count, char **paths) {
    FILE *numbers = count == 3 ? fopen(paths[1], "rb") : NULL;
    if (!numbers || fread(pool, sizeof pool, 1, numbers) != 1 || !(results = fopen(paths[2], "wb")))
        return 1;
    run_all();
    return fclose(results);
}
