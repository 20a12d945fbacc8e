// A client of an installed gpuc. It prints the weighted average, and how many kernels it compiled.
#include <gpuc.h>
#include <stdio.h>

int main(void) {
    gpuc_context *gpu = gpuc_open(NULL);
    gpuc_kernel *average = gpuc_create_kernel(gpu, "sum(values * weights) / sum(weights)");
    gpuc_tensor *values = gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(3), (float[]){10, 20, 30});
    gpuc_tensor *weights = gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(3), (float[]){2, 3, 5});

    float result;
    gpuc_status status = gpuc_read(gpuc_call(average, values, weights), GPUC_F32, &result, 1);
    if (status == GPUC_OK)
        printf("%g %s %d\n", result, gpuc_device(gpu)->id, (int)gpuc_get_stats(gpu)->compiles);
    else
        printf("%s\n", gpuc_last_error()->message);
    gpuc_close(gpu);
    return status != GPUC_OK;
}
