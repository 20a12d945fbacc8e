// Usage: bench-python KERNEL A.npy B.npy
// The C side of `make bench-python`. For each line that it reads, it times one call and prints the milliseconds, so
// that its calls can take turns with Python's.
#include <gpuc.h>
#include <stdio.h>

typedef struct problem {
    gpuc_kernel *kernel;
    gpuc_tensor *a, *b;
} problem;

static gpuc_status multiply(void *state) {
    const problem *given = state;
    return gpuc_call(given->kernel, given->a, given->b) ? GPUC_OK : gpuc_last_error()->code;
}

int main(int count, char **arguments) {
    if (count != 4) {
        fprintf(stderr, "Usage: %s KERNEL A.npy B.npy\n", arguments[0]);
        return 2;
    }
    gpuc_context *gpu = gpuc_open("cpu");
    problem given = {gpuc_load_kernel(gpu, arguments[1], NULL), gpuc_load_npy(gpu, arguments[2]),
                     gpuc_load_npy(gpu, arguments[3])};
    gpuc_status status = GPUC_OK;
    for (char line[16]; status == GPUC_OK && fgets(line, sizeof line, stdin);) {
        double milliseconds = 0;
        status = gpuc_time_call(gpu, multiply, &given, &milliseconds);
        if (status == GPUC_OK)
            printf("%.6f\n", milliseconds);
        else
            fprintf(stderr, "%s\n", gpuc_last_error()->message);
        fflush(stdout);
    }
    gpuc_close(gpu);
    return status != GPUC_OK;
}
