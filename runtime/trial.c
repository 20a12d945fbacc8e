#include "runtime/trial.h"

#include "runtime/launches.h"
#include "runtime/tensor.h"
#include "support/float_mode.h"
#include "support/memory.h"

#include <math.h>
#include <string.h>

// It has the layout of the real output, which the plan may have baked in. The bytes are those of its whole storage.
typedef struct scratch_output {
    gpuc_tensor *tensor;
    void *initial; // of an `out` tensor; NULL for a result
    void *expected;
} scratch_output;

struct trial_bench {
    device *device;
    gpuc_tensor *inputs[MAX_INPUTS], *results[MAX_RESULTS];
    scratch_output outputs[MAX_PARAMETERS];
    int output_count;
};

// ---- Scratch tensors

static void *read_bytes(device *owner, const gpuc_tensor *tensor, uint64_t size) {
    void *bytes = memory_allocate(size, 1);
    if (bytes && owner->operations->read(owner, tensor->storage->buffer, 0, bytes, size) == GPUC_OK)
        return bytes;
    memory_free(bytes);
    return NULL;
}

static void *read_output(const trial_bench *bench, const scratch_output *output) {
    return read_bytes(bench->device, output->tensor, tensor_storage_bytes(output->tensor));
}

static bool add_result(trial_bench *bench, gpuc_context *context, const gpuc_tensor *real, const variant *reference) {
    int index = bench->output_count++;
    bench->outputs[index].tensor = bench->results[index] =
        real ? tensor_allocate(context, real->dtype, &real->layout) : tensor_allocate_result(context, reference, index);
    return bench->results[index];
}

static bool add_out(trial_bench *bench, int input) {
    const gpuc_tensor *real = bench->inputs[input];
    scratch_output *output = &bench->outputs[bench->output_count++];
    output->tensor = bench->inputs[input] = tensor_allocate(real->context, real->dtype, &real->layout);
    if (output->tensor)
        output->initial = read_bytes(bench->device, real, tensor_storage_bytes(output->tensor));
    return output->initial;
}

// Results start as NaNs for a check, so that what an earlier variant wrote cannot pass for this one's work.
static bool reset_outputs(const trial_bench *bench, bool with_results) {
    gpuc_status status = GPUC_OK;
    for (int i = 0; i < bench->output_count && status == GPUC_OK; i++) {
        const scratch_output *output = &bench->outputs[i];
        if (output->initial)
            status = bench->device->operations->write(bench->device, output->tensor->storage->buffer, 0,
                                                      output->initial, tensor_storage_bytes(output->tensor));
        else if (with_results)
            status = tensor_fill(output->tensor, 0xFF);
    }
    return status == GPUC_OK;
}

// ---- Running

// From the start of the first launch to the end of the last, so that the gaps between launches count.
static double elapsed(const plan_run *run) {
    const plan *compiled = run->chosen->plan;
    launch_times all = {INFINITY, -INFINITY};
    for (uint32_t i = 0; i < compiled->launch_count; i++)
        if (variant_value(run->chosen, compiled->launches[i].groups) > 0)
            all = (launch_times){fmin(all.start_ms, run->times[i].start_ms), fmax(all.end_ms, run->times[i].end_ms)};
    return run->queued > 0 ? all.end_ms - all.start_ms : 0;
}

static trial_verdict run_once(const trial_bench *bench, variant *tried, bool is_checked, double *milliseconds) {
    device *owner = bench->device;
    plan_run run = {.chosen = tried,
                    .inputs = bench->inputs,
                    .results = bench->results,
                    .faults = memory_allocate(tried->fault_records, sizeof(launch_faults)),
                    .times = memory_allocate(tried->plan->launch_count, sizeof(launch_times))};
    bool has_run = run.faults && run.times && reset_outputs(bench, is_checked) &&
                   owner->operations->wait(owner) == GPUC_OK && launches_queue(&run) == GPUC_OK;
    has_run &= owner->operations->wait(owner) == GPUC_OK;
    trial_verdict verdict = has_run ? TRIAL_AGREES : TRIAL_FAILED;
    for (uint32_t i = 0; has_run && i < tried->fault_records; i++)
        verdict = run.faults[i].count > 0 ? TRIAL_DIFFERS : verdict;
    if (has_run && milliseconds)
        *milliseconds = elapsed(&run);
    memory_free(run.faults);
    memory_free(run.times);
    return verdict;
}

bool trial_time(trial_bench *bench, variant *tried, double *milliseconds) {
    return run_once(bench, tried, false, milliseconds) == TRIAL_AGREES;
}

// ---- Comparing

// Schedules differ only in the order of sums. These allow for that, and for the last place of a narrow type.
static const double tolerances[DTYPE_COUNT] = {
    [GPUC_F64] = 1e-12, [GPUC_F32] = 1e-5, [GPUC_F16] = 0x1p-10, [GPUC_BF16] = 0x1p-7};

static double element_of(const void *bytes, gpuc_dtype dtype, int64_t index) {
    return scalar_load((const char *)bytes + index * dtypes[dtype].size, dtype).real;
}

static double mean_magnitude(const void *bytes, gpuc_dtype dtype, int64_t count) {
    double total = 0;
    int64_t finite = 0;
    for (int64_t i = 0; i < count; i++) {
        double element = element_of(bytes, dtype, i);
        total += isfinite(element) ? fabs(element) / (double)count : 0;
        finite += isfinite(element) != 0;
    }
    return finite > 0 ? total * ((double)count / (double)finite) : 0;
}

// A sum that cancels is as wrong as its neighbours that do not, so their size counts along with its own.
static bool floats_agree(const void *expected, const void *actual, gpuc_dtype dtype, int64_t count) {
    double typical = mean_magnitude(expected, dtype, count);
    for (int64_t i = 0; i < count; i++) {
        double wanted = element_of(expected, dtype, i);
        double given = element_of(actual, dtype, i);
        bool is_close = isfinite(wanted) && fabs(given - wanted) <= tolerances[dtype] * (fabs(wanted) + typical);
        if (!is_close && given != wanted && !(isnan(given) && isnan(wanted)))
            return false;
    }
    return true;
}

static bool agrees(const scratch_output *output, const void *actual) {
    const gpuc_tensor *tensor = output->tensor;
    if (memcmp(output->expected, actual, tensor_storage_bytes(tensor)) == 0)
        return true;
    return dtype_is_float(tensor->dtype) &&
           floats_agree(output->expected, actual, tensor->dtype,
                        (int64_t)tensor_storage_bytes(tensor) / dtypes[tensor->dtype].size);
}

trial_verdict trial_check(trial_bench *bench, variant *tried) {
    trial_verdict verdict = run_once(bench, tried, true, NULL);
    fenv_t callers;
    enter_default_float_mode(&callers);
    for (int i = 0; i < bench->output_count && verdict == TRIAL_AGREES; i++) {
        void *actual = read_output(bench, &bench->outputs[i]);
        verdict = !actual ? TRIAL_FAILED : agrees(&bench->outputs[i], actual) ? TRIAL_AGREES : TRIAL_DIFFERS;
        memory_free(actual);
    }
    restore_float_mode(&callers);
    return verdict;
}

// ---- Opening and closing

static bool prepare(trial_bench *bench, gpuc_context *context, const bound_call *bound, variant *reference) {
    const kernel_source *source = reference->source->parsed;
    bool is_ready = true;
    for (int i = 0; i < source->result_count && is_ready; i++)
        is_ready =
            add_result(bench, context, bound->stand_ins[i] ? bound->stand_ins[i] : bound->destinations[i], reference);
    for (int i = 0; i < bound->call.signature.input_count && is_ready; i++) {
        bench->inputs[i] = bound->tensors[i];
        is_ready = !source->input_is_out[i] || add_out(bench, i);
    }
    is_ready = is_ready && run_once(bench, reference, true, NULL) == TRIAL_AGREES;
    for (int i = 0; i < bench->output_count && is_ready; i++) {
        bench->outputs[i].expected = read_output(bench, &bench->outputs[i]);
        is_ready = bench->outputs[i].expected;
    }
    return is_ready;
}

trial_bench *trial_open(gpuc_context *context, const bound_call *bound, variant *reference) {
    trial_bench *bench = memory_allocate(1, sizeof *bench);
    if (!bench)
        return NULL;
    bench->device = context->device;
    if (prepare(bench, context, bound, reference))
        return bench;
    trial_close(bench);
    return NULL;
}

void trial_close(trial_bench *bench) {
    for (int i = 0; bench && i < bench->output_count; i++) {
        gpuc_release(bench->outputs[i].tensor);
        memory_free(bench->outputs[i].initial);
        memory_free(bench->outputs[i].expected);
    }
    memory_free(bench);
}
