// From a kernel's texts and options to a checked source, and the facts about it that the runtime needs.
#include "compiler/parsed_source.h"

#include <string.h>

static const position nowhere = {0};

static const char *copy_string(compile_job *job, const char *string) {
    return job_copy(job, string, strlen(string));
}

// ---- Sources

// A source has at most one more line than it has bytes, whatever ends its lines.
const source_text *copy_sources(compile_job *job, const source_text *given) {
    const source_text *first = NULL;
    const source_text **link = &first;
    for (int lines = 0; given; lines += (int)strlen(given->text) + 1, given = given->next) {
        source_text *copy = NEW(job, source_text);
        *copy = (source_text){.file = copy_string(job, given->file),
                              .text = copy_string(job, given->text),
                              .is_native = given->is_native,
                              .lines_before = lines};
        *link = copy;
        link = &copy->next;
    }
    return first;
}

const module *parse_helpers(compile_job *job, const source_text *source) {
    int first_line = source->lines_before + 1;
    const module *helpers = (source->is_native ? parse_native : parse)(job, source->text, first_line);
    if (helpers->functions.count > 0 && helpers->functions.items[0]->is_expression) {
        report_error(job, helpers->functions.items[0]->at, "this is an expression, and only functions can be added");
        report_hint(job, "give it a name and parameters, as in: float twice(float x) { return 2 * x; }");
    }
    return helpers;
}

static const function *pick_kernel(compile_job *job, const module *user, const char *name) {
    const function *kernel = name ? names_find(&user->functions_by_name, name) : NULL;
    if (kernel || (!name && user->functions.count > 0))
        return kernel ? kernel : user->functions.items[user->functions.count - 1];
    job_stop_on_errors(job);
    if (user->functions.count == 0)
        job_refuse(job, GPUC_ERROR_COMPILE, nowhere, "%s has no kernel: it holds no function and no expression",
                   job->source.file);
    for (int i = 0; i < user->functions.count; i++)
        text_format(&job->scratch, "%s%s", i > 0 ? ", " : "", user->functions.items[i]->name);
    job_refuse(job, GPUC_ERROR_INVALID_ARGUMENT, nowhere, "%s has no function named '%s'; it has %s", job->source.file,
               name, job_take_scratch(job));
}

// ---- The map:  map = [name "="] helper {"," [name "="] helper}

#define SPACES " \t\r\n"

// Gives NULL if no name comes next.
static const char *take_name(compile_job *job, const char **next) {
    const char *start = *next + strspn(*next, SPACES);
    size_t length = strcspn(start, ",=" SPACES);
    *next = start + length + strspn(start + length, SPACES);
    return length > 0 ? job_copy(job, start, length) : NULL;
}

static const function *find_mapped_helper(compile_job *job, const check_request *request, const char *name) {
    const function *helper = names_find(&request->user->functions_by_name, name);
    if (helper && helper != request->kernel && !helper->result.is_void)
        return helper;
    job_stop_on_errors(job);
    if (helper && helper != request->kernel)
        job_refuse(job, GPUC_ERROR_INVALID_ARGUMENT, nowhere, "the map names %s(), which is void and so has no value",
                   name);
    if (helper)
        job_refuse(job, GPUC_ERROR_INVALID_ARGUMENT, nowhere,
                   "the map names the kernel %s() itself, whose value is always the output 'result'", name);
    report_error(job, nowhere, "the map names '%s', but %s() has no such helper", name, request->kernel->name);
    suggestion search = {.typed = name};
    suggest_from(&search, &request->user->functions_by_name);
    if (search.best)
        report_hint(job, "did you mean '%s'?", search.best);
    job_stop_with(job, GPUC_ERROR_INVALID_ARGUMENT);
}

static void add_to_map(compile_job *job, check_request *request, const char *name, const char *helper) {
    bool is_taken = strcmp(name, "result") == 0;
    for (int i = 0; i < request->map.count; i++)
        is_taken |= strcmp(request->map.items[i].name, name) == 0;
    if (is_taken)
        job_refuse(job, GPUC_ERROR_INVALID_ARGUMENT, nowhere, "the map makes two outputs named '%s'", name);
    if (request->map.count + 1 == MAX_RESULTS)
        job_refuse(job, GPUC_ERROR_INVALID_ARGUMENT, nowhere, "the map has more than the limit of %d outputs",
                   MAX_RESULTS - 1);
    mapped_result added = {name, find_mapped_helper(job, request, helper)};
    PUSH(job, request->map, added);
}

static void parse_map(compile_job *job, check_request *request, const char *map) {
    if (map[strspn(map, SPACES)] == '\0')
        return;
    const char *next = map;
    do {
        const char *name = take_name(job, &next);
        const char *helper = name;
        if (*next == '=') {
            next++;
            helper = take_name(job, &next);
        }
        if (!name || !helper || (*next && *next != ','))
            job_refuse(job, GPUC_ERROR_INVALID_ARGUMENT, nowhere,
                       "the map '%s' is not a list of helpers, as \"add,product=multiply\" is", map);
        add_to_map(job, request, name, helper);
    } while (*next++ == ',');
}

// ---- Facts

static void describe_inputs(compile_job *job, const checked_kernel *checked, kernel_source *facts) {
    const variable_list *parameters = &checked->kernel->parameters;
    const char **names = NEW_ARRAY(job, const char *, parameters->count + checked->constants.count);
    gpuc_dtype *types = NEW_ARRAY(job, gpuc_dtype, parameters->count);
    bool *is_out = NEW_ARRAY(job, bool, parameters->count + checked->constants.count);
    for (int i = 0; i < parameters->count; i++) {
        names[i] = parameters->items[i]->name;
        types[i] = parameters->items[i]->declared;
        is_out[i] = parameters->items[i]->is_out;
    }
    for (int i = 0; i < checked->constants.count; i++)
        names[parameters->count + i] = checked->constants.items[i].name;
    facts->parameter_count = parameters->count;
    facts->constant_count = checked->constants.count;
    facts->input_names = names;
    facts->parameter_types = types;
    facts->input_is_out = is_out;
}

static void describe_outputs(compile_job *job, const check_request *request, bool paints, kernel_source *facts) {
    LIST(const char *) names = {0};
    if (!request->kernel->result.is_void || paints)
        PUSH(job, names, "result");
    for (int i = 0; i < request->map.count; i++)
        PUSH(job, names, request->map.items[i].name);
    facts->result_count = names.count;
    for (int i = 0; i < facts->parameter_count; i++)
        if (facts->input_is_out[i])
            PUSH(job, names, facts->input_names[i]);
    facts->output_count = names.count;
    facts->output_names = names.items;
}

parsed_source *parse_kernel(compile_job *job, const module *prelude, const kernel_request *request) {
    const source_text *sources = copy_sources(job, request->sources);
    job->source = *sources;
    module *user = parse(job, sources->text, 1);
    parsed_source *parsed = NEW(job, parsed_source);
    parsed->request =
        (check_request){.user = user, .prelude = prelude, .kernel = pick_kernel(job, user, request->name)};
    for (const source_text *added = sources->next; added; added = added->next)
        module_add_helpers(job, user, parse_helpers(job, added));
    const char *map = copy_string(job, request->map ? request->map : "");
    parse_map(job, &parsed->request, map);
    const checked_kernel *checked = check(job, &parsed->request);
    job_stop_on_errors(job);

    parsed->request.constants = checked->constants;
    parsed->was_named = request->name != NULL;
    parsed->warnings = job->diagnostics.items;
    parsed->warning_count = job->diagnostics.count;
    parsed->facts = (kernel_source){.sources = sources,
                                    .name = parsed->request.kernel->name,
                                    .map = map,
                                    .warnings = job_warnings(job),
                                    .draws_random = checked->draws_random};
    describe_inputs(job, checked, &parsed->facts);
    describe_outputs(job, &parsed->request, checked->paints_at.line != 0, &parsed->facts);
    return parsed;
}

void kernel_source_free(kernel_source *source) {
    if (!source)
        return;
    arena memory = ((parsed_source *)source)->memory;
    arena_free(&memory);
}

void kernel_source_point_at(const kernel_source *source, int line, int column, const char *message, text *out) {
    diagnostic report = {.at = {line, column}, .is_error = true, .message = message};
    render_diagnostic(out, source->sources, &report);
}
