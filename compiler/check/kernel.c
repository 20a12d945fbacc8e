// The checker's entry point, and the rules that hold for a kernel as a whole.
#include "compiler/check/checker.h"

// ---- What lowering needs of the prelude

void prepare_service(checker *self, service wanted) {
    static const char *const names[SERVICE_COUNT] = {
        [SERVICE_ROUND_TO_HALF] = "round_to_half",     [SERVICE_ROUND_TO_BFLOAT16] = "round_to_bfloat16",
        [SERVICE_RANDOM] = "random_from_counter",      [SERVICE_REMAINDER] = "fmodf",
        [SERVICE_WHOLE_REMAINDER] = "whole_remainder", [SERVICE_POWER] = "script_power",
        [SERVICE_WRAPPING_POWER] = "wrapping_power",
    };
    if (self->result->services[wanted])
        return;
    const function *source = names_find(&self->request->prelude->functions_by_name, names[wanted]);
    REQUIRE(self->job, source);
    type *parameters = NEW_ARRAY(self->job, type, source->parameters.count);
    for (int i = 0; i < source->parameters.count; i++)
        parameters[i] = number_type(source->parameters.items[i]->type.element, 1);
    self->result->services[wanted] = instantiate(self, source, true, parameters, source->at);
}

void prepare_rounding(checker *self, gpuc_dtype element) {
    if (element == GPUC_F16 || element == GPUC_BF16)
        prepare_service(self, element == GPUC_F16 ? SERVICE_ROUND_TO_HALF : SERVICE_ROUND_TO_BFLOAT16);
}

// ---- The call

static void type_constants(checker *self) {
    constant_list used = self->request->constants;
    const input_type *inputs = self->request->signature->inputs + self->request->signature->input_count - used.count;
    for (int i = 0; i < used.count; i++) {
        constant_use use = used.items[i];
        if (inputs[i].kind == INPUT_MISSING) {
            report_error(self->job, use.at, "the constant '%s' has not been set", use.name);
            report_hint(self->job, "use gpuc_set_constant(kernel, \"%s\", value) or --const %s=VALUE", use.name,
                        use.name);
        }
        use.type = (type){.element = dtypes[inputs[i].dtype].computed_as,
                          .width = 1,
                          .rank = inputs[i].rank,
                          .is_adaptive = inputs[i].kind == INPUT_NUMBER && inputs[i].dtype == GPUC_F64};
        PUSH(self->job, self->result->constants, use);
    }
    if (self->job->error_count > 0)
        job_stop_with(self->job, GPUC_ERROR_INVALID_ARGUMENT);
}

static void prepare_for_stores(checker *self, const call_signature *signature) {
    prepare_rounding(self, signature->result_type);
    for (int i = 0; i < MAX_RESULTS; i++)
        prepare_rounding(self, signature->destinations[i].dtype);
    for (int i = 0; i < self->result->kernel->parameters.count; i++)
        if (self->result->kernel->parameters.items[i]->is_out)
            prepare_rounding(self, signature->inputs[i].dtype);
}

// ---- The kernel

static const declaration *first_out_parameter(const function *kernel) {
    for (int i = 0; i < kernel->parameters.count; i++)
        if (kernel->parameters.items[i]->is_out)
            return kernel->parameters.items[i];
    return NULL;
}

// A kernel returns its result, or paints it, or writes to out arrays.
static void check_outputs(checker *self, const function *kernel) {
    compile_job *job = self->job;
    const declaration *out = first_out_parameter(kernel);
    position paints_at = self->result->paints_at;
    if (out && !kernel->result.is_void) {
        report_error(job, out->at, "'%s' is an out parameter, so the kernel %s() must be void", out->name,
                     kernel->name);
    } else if (paints_at.line && !kernel->is_script && (out || !kernel->result.is_void)) {
        report_error(job, paints_at, "a kernel that calls this.color() is void, and has no out parameter");
    } else if (kernel->result.is_void && !out && !paints_at.line) {
        report_error(job, kernel->at, "the kernel %s() is void, and has no out parameter to write to", kernel->name);
        report_hint(job, "return one element of the output; or declare an array as in out float y[]");
    } else if (out && self->request->map.count > 0) {
        report_error(job, kernel->at, "a kernel with out parameters has no map; give it another out parameter");
    }
}

static void check_workgroup(checker *self, const function *kernel) {
    if (kernel->workgroup.count > 0 && !first_out_parameter(kernel)) {
        report_error(self->job, kernel->workgroup.items[0]->at,
                     "only a void kernel with out parameters has a workgroup");
        report_hint(self->job, "the compiler chooses the workgroups of a kernel that returns its result");
    } else if (kernel->workgroup.count == 0 && self->result->needs_workgroup_at.line) {
        report_error(self->job, self->result->needs_workgroup_at, "this needs a workgroup, and %s() has chosen none",
                     kernel->name);
        report_hint(self->job, "make the kernel void, and write workgroup(256) or the like after its parameters");
    }
}

// What the kernel does not reach has its errors reported, but adds nothing to the result.
static void check_the_rest(checker *self) {
    checked_kernel *reached = self->result;
    checked_kernel unreached = {0};
    self->result = &unreached;
    const module *user = self->request->user;
    for (int i = 0; i < user->globals.count; i++)
        check_global(self, user->globals.items[i], false, user->globals.items[i]->at);
    for (int i = 0; i < user->functions.count; i++) {
        unreached.constants.count = 0;
        check_as_kernel(self, user->functions.items[i], NULL);
    }
    self->result = reached;
}

checked_kernel *check(compile_job *job, const check_request *request) {
    checker self = {.job = job, .request = request, .result = NEW(job, checked_kernel)};
    const call_signature *signature = request->signature;
    if (signature)
        type_constants(&self);
    self.result->map = request->map;
    self.result->kernel = check_as_kernel(&self, request->kernel, signature ? signature->inputs : NULL);
    check_outputs(&self, request->kernel);
    check_workgroup(&self, request->kernel);
    if (signature)
        prepare_for_stores(&self, signature);
    else
        check_the_rest(&self);
    return self.result;
}
