// The ways in which a tensor holds memory: its own, another's, the caller's and a pool's.
#define _GNU_SOURCE // NOLINT: for MAP_ANONYMOUS
#include "tests/samples.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// Each element takes the one before it, so a call that saw its own writes would give another answer.
static gpuc_tensor *shift_into(gpuc_tensor *from, gpuc_tensor *to) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "float f(float x[n]) shape(n) { return x[this.thread.x - 1] + 1; }");
    gpuc_value argument = GPUC_VALUE(from);
    gpuc_value destination = GPUC_VALUE(to);
    gpuc_tensor *result = gpuc_invoke(
        kernel, &argument, 1, GPUC_OPTIONS(gpuc_call_options, .destinations = &destination, .destination_count = 1));
    gpuc_destroy_kernel(kernel);
    return result;
}

// ---- Storage

TEST(storage_comes_later_and_goes_early) {
    uint64_t before = gpuc_get_stats(gpu)->tensor_bytes;
    gpuc_tensor *x = gpuc_placeholder(gpu, GPUC_F32, GPUC_SHAPE(2));
    CHECK_OK(gpuc_set_tensor_name(x, "x"));
    CHECK(gpuc_tensor_memory(x) == GPUC_MEMORY_NONE && !gpuc_tensor_buffer(x));
    CHECK_ERROR(gpuc_fill(x, 1), GPUC_ERROR_INVALID_ARGUMENT, "placeholder");
    CHECK_OK(gpuc_allocate(x, GPUC_OPTIONS(gpuc_storage_options, .capacity = 16)));
    CHECK_ERROR(gpuc_allocate(x, NULL), GPUC_ERROR_INVALID_ARGUMENT, "has storage");
    CHECK_OK(gpuc_fill(x, 1.5));
    CHECK_OK(gpuc_redescribe(x, GPUC_F32, GPUC_SHAPE(2, 2)));
    CHECK_ERROR(gpuc_redescribe(x, GPUC_F32, GPUC_SHAPE(5)), GPUC_ERROR_BUFFER_SIZE,
                "20 bytes, but the capacity is 16");
    CHECK_VALUES(x, 1.5, 1.5, 0, 0);
    gpuc_tensor *view = gpuc_view(x, GPUC_SHAPE(2), NULL, 1);
    CHECK(gpuc_tensor_buffer(view) == gpuc_tensor_buffer(x) && gpuc_tensor_capacity(view) == 12);
    CHECK_OK(gpuc_deallocate(x));
    CHECK(gpuc_is_empty(x) && gpuc_tensor_count(x) == 4 && *gpuc_tensor_name(x));
    CHECK_VALUES(view, 1.5, 0);
    gpuc_release(view);
    CHECK(gpuc_get_stats(gpu)->tensor_bytes == before);
    CHECK_OK(gpuc_clear(x));
    CHECK(gpuc_tensor_count(x) == 0 && !*gpuc_tensor_name(x));
}

TEST(a_tensor_can_lie_over_the_bytes_of_another) {
    gpuc_tensor *floats = counting_as(gpu, GPUC_F32, GPUC_SHAPE(3));
    gpuc_tensor *halves = gpuc_view_as(gpuc_view(floats, GPUC_SHAPE(2), NULL, 1), GPUC_BF16, GPUC_SHAPE(4));
    CHECK_VALUES(halves, 0, 1, 0, 2);
    gpuc_tensor *bits = gpuc_placeholder(gpu, GPUC_U32, GPUC_SHAPE(2));
    CHECK_OK(gpuc_share_storage(bits, floats));
    CHECK_CLOSE(bits, ((double[]){0, 0x3F800000}), 2, 0);
    CHECK_OK(gpuc_fill(halves, 0));
    CHECK_VALUES(floats, 0, 0, 0);
    CHECK_ERROR(!gpuc_view_as(gpuc_view(halves, GPUC_SHAPE(2), NULL, 1), GPUC_F32, GPUC_SHAPE(1)),
                GPUC_ERROR_INVALID_ARGUMENT, "multiple of 4");
    CHECK_ERROR(!gpuc_view_as(floats, GPUC_BOOL, GPUC_SHAPE(1)), GPUC_ERROR_INVALID_ARGUMENT, "f32 cannot be seen as");
    CHECK_ERROR(!gpuc_view_as(floats, GPUC_F64, GPUC_SHAPE(2)), GPUC_ERROR_BUFFER_SIZE, "16 bytes");
}

TEST(a_call_sees_an_overlap_between_two_types) {
    enum {
        COUNT = 600
    };
    gpuc_tensor *words = gpuc_zeros(gpu, GPUC_F32, GPUC_SHAPE(COUNT));
    gpuc_tensor *bytes = gpuc_view(gpuc_view_as(words, GPUC_U8, GPUC_SHAPE(4 * COUNT)), GPUC_SHAPE(COUNT), NULL, COUNT);
    CHECK_OK(gpuc_fill(bytes, 6));
    double expected[COUNT];
    for (int i = 0; i < COUNT; i++)
        expected[i] = i == 0 ? 1 : 7;
    CHECK_CLOSE(shift_into(bytes, words), expected, COUNT, 0);
}

TEST(an_address_is_aligned_and_survives_a_call_in_place) {
    size_t alignments[] = {0, 4096};
    for (size_t i = 0; i < COUNT_OF(alignments); i++) {
        gpuc_tensor *x = gpuc_zeros_with(gpu, GPUC_F32, GPUC_SHAPE(3),
                                         GPUC_OPTIONS(gpuc_storage_options, .alignment = alignments[i]));
        float *data = gpuc_tensor_data(x);
        if (!test_needs(data || gpuc_last_error()->code != GPUC_ERROR_UNSUPPORTED, "memory that the host can reach"))
            return;
        CHECK(data && (uintptr_t)data % (i ? 4096 : 64) == 0 && gpuc_tensor_capacity(x) == 12);
        if (!data)
            return;
        data[1] = 5;
        CHECK_VALUES(shift_into(x, x), 1, 1, 6);
        CHECK(gpuc_tensor_data(x) == data && data[2] == 6);
    }
    CHECK_ERROR(!gpuc_zeros_with(gpu, GPUC_F32, GPUC_SHAPE(), GPUC_OPTIONS(gpuc_storage_options, .alignment = 48)),
                GPUC_ERROR_INVALID_ARGUMENT, "48");
    CHECK_ERROR(!gpuc_zeros_with(gpu, GPUC_F32, GPUC_SHAPE(), GPUC_OPTIONS(gpuc_storage_options, .capacity = SIZE_MAX)),
                GPUC_ERROR_OUT_OF_MEMORY, "could not reserve");
}

static void count_release(void *count) {
    ++*(int *)count;
}

TEST(the_callers_memory_is_released_once_and_last) {
    int released = 0;
    float numbers[] = {1, 2, 3};
    const gpuc_wrap_options *options = GPUC_OPTIONS(gpuc_wrap_options, .release = count_release, .state = &released);
    CHECK_ERROR(!gpuc_wrap_host(gpu, GPUC_F32, GPUC_SHAPE(2), (char *)numbers + 1, options),
                GPUC_ERROR_INVALID_ARGUMENT, "multiple of 4");
    CHECK_ERROR(!gpuc_wrap_host(gpu, GPUC_F32, GPUC_SHAPE(2), NULL, options), GPUC_ERROR_INVALID_ARGUMENT, "NULL");
    gpuc_tensor *x = gpuc_wrap_host(gpu, GPUC_F32, GPUC_SHAPE(3), numbers, options);
    CHECK(gpuc_is_external(x) == on_cpu() && (!on_cpu() || gpuc_tensor_data(x) == numbers));
    gpuc_tensor *written = shift_into(x, x);
    gpuc_release(x);
    CHECK_VALUES(written, 1, 2, 3);
    CHECK_OK(gpuc_fill(written, 9));
    CHECK(released == 0 && numbers[2] == (on_cpu() ? 9 : 3));
    gpuc_release(written);
    CHECK(released == 1);

    gpuc_tensor *fixed =
        gpuc_wrap_host(gpu, GPUC_F32, GPUC_SHAPE(3), numbers, GPUC_OPTIONS(gpuc_wrap_options, .read_only = true));
    CHECK(gpuc_is_read_only(gpuc_view(fixed, GPUC_SHAPE(), NULL, 0)) && !gpuc_is_read_only(gpuc_clone(fixed)));
    CHECK_ERROR(gpuc_fill(fixed, 0), GPUC_ERROR_INVALID_ARGUMENT, "read-only");
    CHECK_ERROR(gpuc_copy(fixed, fixed), GPUC_ERROR_INVALID_ARGUMENT, "read-only");
    CHECK_ERROR(!shift_into(fixed, fixed), GPUC_ERROR_INVALID_ARGUMENT, "read-only");
}

CPU_TEST(two_tensors_over_one_array_overlap) {
    enum {
        COUNT = 300
    };
    float *numbers = test_memory(COUNT, sizeof(float));
    CHECK(shift_into(gpuc_wrap_host(gpu, GPUC_F32, GPUC_SHAPE(COUNT), numbers, NULL),
                     gpuc_wrap_host(gpu, GPUC_F32, GPUC_SHAPE(COUNT), numbers, NULL)));
    for (int i = 0; i < COUNT; i++)
        CHECK(numbers[i] == 1);
}

// The caller's memory has no padding, so here it starts and ends beside pages that cannot be touched.
CPU_TEST(kernels_stay_within_the_callers_memory) {
    enum {
        COUNT = 77
    };
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    uint8_t *pages = mmap(NULL, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(pages + page, page, PROT_READ | PROT_WRITE) == 0);
    memset(pages + page, 1, page);
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "int f(uint8_t x[n]) shape(n) { int i = this.thread.x;"
                                                  "return x[i - 1] + x[i + 1] + x[i * i % n] + x[n - 1 - i]; }");
    double expected[COUNT];
    for (int i = 0; i < COUNT; i++)
        expected[i] = i == 0 || i == COUNT - 1 ? 3 : 4;
    uint8_t *starts[] = {pages + page, pages + 2 * page - COUNT};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        CHECK_CLOSE(gpuc_call(kernel, gpuc_wrap_host(gpu, GPUC_U8, GPUC_SHAPE(COUNT), starts[i], NULL)), expected,
                    COUNT, 0);
    gpuc_destroy_kernel(kernel);
    munmap(pages, 3 * page);
}

// ---- Pools

TEST(a_pool_reuses_buffers_within_its_limit) {
    gpuc_memory_pool *pool = gpuc_create_memory_pool(gpu, 100);
    const gpuc_storage_options *pooled = GPUC_OPTIONS(gpuc_storage_options, .pool = pool);
    gpuc_tensor *a = gpuc_zeros_with(gpu, GPUC_F32, GPUC_SHAPE(10), pooled);
    gpuc_tensor *b = gpuc_zeros_with(gpu, GPUC_U8, GPUC_SHAPE(60), pooled);
    CHECK(gpuc_same_pool(a, b) && gpuc_tensor_pool(a) == pool && gpuc_tensor_memory(a) == GPUC_MEMORY_POOLED);
    CHECK_ERROR(!gpuc_zeros_with(gpu, GPUC_U8, GPUC_SHAPE(1), pooled), GPUC_ERROR_OUT_OF_MEMORY,
                "cannot give 1 bytes: 100 of its limit of 100");
    CHECK_ERROR(gpuc_set_memory_pool_limit(pool, 99), GPUC_ERROR_INVALID_ARGUMENT, "99 bytes");
    CHECK_OK(gpuc_fill(a, 3));
    gpuc_tensor *queued = gpuc_clone(a);
    gpuc_release(a);
    a = gpuc_zeros_with(gpu, GPUC_F32, GPUC_SHAPE(10), pooled);
    CHECK_VALUES(queued, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3);
    CHECK_VALUES(a, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
    CHECK(!gpuc_is_pooled(queued) && !gpuc_same_pool(queued, queued));
    gpuc_release(b);
    gpuc_memory_pool_stats stats = *gpuc_get_memory_pool_stats(pool);
    CHECK(stats.allocations == 3 && stats.reuses == 1 && stats.peak_bytes == 100);
    CHECK(stats.used_bytes == 40 && stats.idle_bytes == 60);
    gpuc_release(gpuc_zeros_with(gpu, GPUC_U8, GPUC_SHAPE(7), pooled));
    CHECK(gpuc_get_memory_pool_stats(pool)->idle_bytes == 7);
    CHECK_OK(gpuc_trim_memory_pool(pool));
    CHECK(gpuc_get_memory_pool_stats(pool)->idle_bytes == 0);
    gpuc_destroy_memory_pool(pool);
    CHECK(gpuc_tensor_memory(a) == GPUC_MEMORY_DEVICE && gpuc_fill(a, 1) == GPUC_OK);
}

TEST(results_can_come_from_a_pool_and_tensors_stay_in_theirs) {
    gpuc_tensor *outside = counting_as(gpu, GPUC_F32, GPUC_SHAPE(3));
    gpuc_memory_pool *pool = gpuc_create_memory_pool(gpu, 0);
    CHECK_OK(gpuc_use_memory_pool(pool));
    gpuc_tensor *inside = shift_into(outside, GPUC_NONE);
    CHECK_VALUES(shift_into(outside, outside), 1, 1, 2);
    CHECK_VALUES(shift_into(inside, inside), 1, 2, 2);
    CHECK_OK(gpuc_stop_using_memory_pool(gpu));
    CHECK_VALUES(shift_into(inside, inside), 1, 2, 3);
    CHECK(gpuc_is_pooled(inside) && !gpuc_is_pooled(outside) && gpuc_get_memory_pool_stats(pool)->used_bytes == 12);
    gpuc_destroy_memory_pool(pool);
}

// ---- Running out of host memory

static bool hold_in_every_way(gpuc_context *context, const char *path) {
    gpuc_memory_pool *pool = gpuc_create_memory_pool(context, 0);
    gpuc_tensor *x = gpuc_placeholder(pool ? context : NULL, GPUC_F32, GPUC_SHAPE(2));
    static float numbers[] = {4, 5};
    bool is_saved = gpuc_allocate(x, GPUC_OPTIONS(gpuc_storage_options, .pool = pool, .alignment = 512)) == GPUC_OK &&
                    gpuc_set_tensor_name(x, "x") == GPUC_OK && gpuc_set_tensor_format(x, "N") == GPUC_OK &&
                    gpuc_copy(gpuc_wrap_host(context, GPUC_F32, GPUC_SHAPE(2), numbers, NULL), x) == GPUC_OK &&
                    gpuc_save_safetensors(&x, 1, path) == GPUC_OK && gpuc_deallocate(x) == GPUC_OK;
    gpuc_safetensors *stored = is_saved ? gpuc_open_safetensors(path) : NULL;
    char *string = gpuc_tensor_to_string(gpuc_clone(gpuc_load_tensor(context, stored, "x")));
    bool is_done = string != NULL;
    CHECK(!string || strstr(string, "[4, 5]"));
    gpuc_free(string);
    gpuc_close_safetensors(stored);
    return is_done;
}

TEST(any_allocation_may_fail_and_closing_frees_all) {
    const char *path = test_path("x.safetensors");
    long before = memory_live_allocations();
    gpuc_context *context = open_with_settings("");
    CHECK(hold_in_every_way(context, path));
    for (long allowed = 0, finished = false; !finished; allowed++) {
        gpuc_open("an error that is not about memory");
        memory_fail_after(allowed);
        bool is_done = hold_in_every_way(context, path);
        finished = memory_fail_after(-1);
        CHECK_THAT(is_done || (!finished && gpuc_last_error()->code == GPUC_ERROR_OUT_OF_MEMORY),
                   "after %ld allocations: %s", allowed, gpuc_last_error()->message);
    }
    gpuc_close(context);
    CHECK(memory_live_allocations() == before);
}
