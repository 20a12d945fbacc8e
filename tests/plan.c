// Plans, and the compiler's entry points that make them, for a target that is only a struct.
#include "tests/harness.h"

#include "compiler/compiler.h"
#include "compiler/plan_format.h"

#include <string.h>

static const target plain_target = {.max_workgroup_size = 128,
                                    .shared_bytes = 16384,
                                    .push_bytes = 128,
                                    .max_bindings = 4,
                                    .binding_bytes = 1 << 20,
                                    .workgroup_size = 64,
                                    .lanes = 64,
                                    .busy_threads = 1024,
                                    .tile_values = 16};

static const char scale_source[] = "float scale(float x[n], float by) shape(n) {\n"
                                   "    assert(x[0] >= 0, \"it starts below zero\");\n"
                                   "    return x[this.thread.x] * by;\n"
                                   "}";

enum {
    SLOT_SIZE,
    SLOT_STRIDE,
    SLOT_OFFSET,
    SLOT_FACTOR,
    SLOT_COUNT
};

static const scalar sample_slots[] = {{.integer = 1000}, {.integer = 1}, {.integer = 0}, {.real = 2.5}};

static const kernel_call scale_call = {
    .signature = {.input_count = 2, .inputs = {{INPUT_TENSOR, GPUC_F32, 1}, {INPUT_NUMBER, GPUC_F64, 0}}},
    .slot_count = SLOT_COUNT,
    .slots = sample_slots,
    .is_changing = (const bool[SLOT_COUNT]){[SLOT_SIZE] = true, [SLOT_OFFSET] = true, [SLOT_FACTOR] = true},
};

static gpuc_status compile(const char *source, const kernel_call *call, const target *limits, text *bytes) {
    compiler *self = compiler_create();
    kernel_source *parsed = self ? compiler_parse(self, source, "test.gpuc", NULL) : NULL;
    gpuc_status status = parsed ? compiler_compile(self, parsed, call, limits, bytes) : gpuc_last_error()->code;
    kernel_source_free(parsed);
    compiler_destroy(self);
    return status;
}

static plan *compile_scale(text *bytes) {
    CHECK_OK(compile(scale_source, &scale_call, &plain_target, bytes));
    plan *loaded = plan_load(bytes->data, bytes->length, &scale_call);
    CHECK(loaded);
    return loaded;
}

static bool passes_word(const plan_launch *launch, const scalar *values, uint32_t wanted) {
    uint32_t *words = test_memory(launch->code.number_words, sizeof *words);
    plan_pack_numbers(launch, values, words);
    for (uint32_t i = 0; i < launch->code.number_words; i++)
        if (words[i] == wanted)
            return true;
    return false;
}

static int64_t bytes_of(const plan *loaded, const scalar *values, plan_buffer_kind kind) {
    for (uint32_t i = 0; i < loaded->buffer_count; i++)
        if (loaded->buffers[i].kind == kind)
            return values[loaded->buffers[i].bytes].integer;
    return -1;
}

TEST(a_plan_sizes_the_calls_that_it_serves) {
    text bytes = {0};
    plan *loaded = compile_scale(&bytes);
    text_free(&bytes);
    if (!loaded)
        return;
    scalar *values = test_memory(loaded->value_count, sizeof *values);
    scalar slots[] = {{.integer = 777}, {.integer = 1}, {.integer = 5}, {.real = -3}};
    CHECK(plan_evaluate(loaded, slots, values));
    const plan_result *result = loaded->results;
    CHECK(loaded->result_count == 1 && result->dtype == GPUC_F32 && result->rank == 1 && loaded->launch_count == 1);
    CHECK(values[result->sizes[0]].integer == 777 && values[result->strides[0]].integer == 1);
    CHECK(bytes_of(loaded, values, PLAN_INPUT) == 4 * (777 + 5) && bytes_of(loaded, values, PLAN_RESULT) == 4 * 777);

    const plan_launch *launch = &loaded->launches[0];
    CHECK(values[launch->groups].integer > 0);
    CHECK(values[launch->work].integer >= values[launch->groups].integer * launch->code.workgroup_size);
    CHECK(passes_word(launch, values, 0xC0400000)); // -3 as a float
    CHECK(launch->code.reports_faults && loaded->site_count == 1 && loaded->sites[0].line == 2);
    CHECK(strcmp(loaded->sites[0].subject, "it starts below zero") == 0);

    slots[SLOT_OFFSET].integer = plain_target.binding_bytes / 4 - 777;
    CHECK(plan_evaluate(loaded, slots, values));
    slots[SLOT_OFFSET].integer++;
    CHECK(!plan_evaluate(loaded, slots, values));
    plan_free(loaded);
}

TEST(a_target_without_addresses_refuses_what_it_cannot_bind) {
    text bytes = {0};
    target small = plain_target;
    small.binding_bytes = 3996;
    CHECK_ERROR(compile(scale_source, &scale_call, &small, &bytes) != GPUC_OK, GPUC_ERROR_UNSUPPORTED, "3996 bytes");
    small = plain_target;
    small.max_bindings = 2;
    CHECK_ERROR(compile(scale_source, &scale_call, &small, &bytes) != GPUC_OK, GPUC_ERROR_UNSUPPORTED, "2 tensors");
    text_free(&bytes);
}

TEST(special_values_are_preserved_in_both_widths) {
    target capable = plain_target;
    capable.features = TARGET_DOUBLE | TARGET_SPECIAL_FLOATS;
    compiler *self = compiler_create();
    kernel_source *parsed = compiler_parse(self, "double f(double x, float y) { return x - y; }", "test.gpuc", NULL);
    gpuc_code **listing = parsed ? compiler_emit(self, parsed, &scale_call, &capable, GPUC_CODE_SPIRV_ASM) : NULL;
    CHECK_THAT(listing, "%s", gpuc_last_error()->message);
    CHECK(listing && strstr(listing[0]->data, "SignedZeroInfNanPreserve 32") &&
          strstr(listing[0]->data, "SignedZeroInfNanPreserve 64"));
    gpuc_free(listing);
    kernel_source_free(parsed);
    compiler_destroy(self);
}

// ---- Damage

TEST(damaged_bytes_are_refused) {
    text bytes = {0};
    plan_free(compile_scale(&bytes));
    size_t accepted = 0;
    for (size_t i = 0; i < bytes.length; i++) {
        plan *truncated = plan_load(bytes.data, i, &scale_call);
        bytes.data[i] ^= 1;
        plan *flipped = plan_load(bytes.data, bytes.length, &scale_call);
        bytes.data[i] ^= 1;
        accepted += truncated || flipped;
        plan_free(truncated);
        plan_free(flipped);
    }
    CHECK_ERROR(bytes.length > 0 && accepted == 0, GPUC_ERROR_FILE_FORMAT, "damaged");

    kernel_call other = scale_call;
    other.signature.inputs[0].dtype = GPUC_I32;
    CHECK_ERROR(!plan_load(bytes.data, bytes.length, &other), GPUC_ERROR_FILE_FORMAT, "another kind of call");
    text_free(&bytes);
}

static void mend_checksum(text *bytes) {
    uint64_t checksum = plan_digest(bytes->data + PLAN_WIDE_BYTES, bytes->length - PLAN_WIDE_BYTES);
    for (int i = 0; i < PLAN_WIDE_BYTES; i++)
        bytes->data[i] = (char)(checksum >> (8 * i));
}

static bool indexes_are_in_range(const plan *loaded) {
    bool are_in_range = loaded->thread_rank <= GPUC_MAX_RANK;
    for (uint32_t axis = 0; are_in_range && axis < loaded->thread_rank; axis++)
        are_in_range &= loaded->thread_sizes[axis] < loaded->value_count;
    for (const plan_result *result = loaded->results; result < loaded->results + loaded->result_count; result++) {
        are_in_range &= result->rank <= GPUC_MAX_RANK && gpuc_dtype_name(result->dtype);
        for (uint32_t axis = 0; are_in_range && axis < result->rank; axis++)
            are_in_range &= result->sizes[axis] < loaded->value_count && result->strides[axis] < loaded->value_count;
    }
    for (uint32_t i = 0; i < loaded->buffer_count; i++)
        are_in_range &= loaded->buffers[i].bytes < loaded->value_count && loaded->buffers[i].number == 0;
    for (uint32_t i = 0; i < loaded->launch_count; i++) {
        const plan_launch *launch = &loaded->launches[i];
        are_in_range &= launch->groups < loaded->value_count && launch->work < loaded->value_count;
        for (uint32_t buffer = 0; buffer < launch->code.buffer_count; buffer++)
            are_in_range &= launch->buffers[buffer] < loaded->buffer_count;
        for (uint32_t number = 0; number < launch->number_count; number++)
            are_in_range &= launch->numbers[number].value < loaded->value_count;
    }
    return are_in_range;
}

// The checksum only catches accidents. A plan that passes it must still be safe to evaluate.
TEST(wrong_fields_under_a_right_checksum_stay_in_bounds) {
    static const unsigned char wrong_bytes[] = {0, 1, 2, 13, 14, 33, 0x7F, 0xFF};
    text bytes = {0};
    plan_free(compile_scale(&bytes));
    scalar *values = test_memory(bytes.length, sizeof *values);
    size_t refused = 0;
    size_t unsafe = 0;
    for (size_t i = PLAN_WIDE_BYTES; i < bytes.length; i++) {
        char original = bytes.data[i];
        for (size_t choice = 0; choice < COUNT_OF(wrong_bytes); choice++) {
            bytes.data[i] = (char)wrong_bytes[choice];
            mend_checksum(&bytes);
            plan *loaded = plan_load(bytes.data, bytes.length, &scale_call);
            refused += !loaded;
            if (loaded && loaded->value_count <= bytes.length && indexes_are_in_range(loaded))
                plan_evaluate(loaded, sample_slots, values);
            else
                unsafe += loaded != NULL;
            plan_free(loaded);
        }
        bytes.data[i] = original;
    }
    CHECK(refused > 0 && unsafe == 0);
    text_free(&bytes);
}

// ---- Running out of memory

TEST(any_allocation_may_fail) {
    long live = memory_live_allocations();
    for (long allowed = 0;; allowed++) {
        text bytes = {0};
        memory_fail_after(allowed);
        gpuc_status status = compile(scale_source, &scale_call, &plain_target, &bytes);
        plan *loaded = status == GPUC_OK ? plan_load(bytes.data, bytes.length, &scale_call) : NULL;
        bool had_enough = memory_fail_after(-1);
        CHECK_THAT(had_enough ? loaded != NULL : !loaded && gpuc_last_error()->code == GPUC_ERROR_OUT_OF_MEMORY,
                   "after %ld allocations: %s", allowed, gpuc_last_error()->message);
        plan_free(loaded);
        text_free(&bytes);
        if (had_enough)
            break;
    }
    CHECK(memory_live_allocations() == live);
}
