// Gives each parameter its argument. Named arguments go first. Then a whole table gives its columns to the parameters
// that have their names, and the other arguments fill what is left, in order.
#include "cli/inputs.h"

#include <stdlib.h>
#include <string.h>

typedef struct binder {
    job *work;
    input_set inputs;
    span *open; // the names of the parameters that have no argument yet, in order
    size_t open_count;
    const char **waiting; // the arguments that have no parameter yet, in order
    size_t waiting_count;
    const input_file *table; // the last that has names for its columns or fields
} binder;

static recipient recipient_named(const job *work, const char *name) {
    for (int i = 0; name && i < gpuc_parameter_count(work->kernel); i++)
        if (strcmp(gpuc_parameter_name(work->kernel, i), name) == 0)
            return (recipient){work->gpu, gpuc_parameter_dtype(work->kernel, i),
                               gpuc_parameter_is_out(work->kernel, i)};
    return (recipient){.gpu = work->gpu};
}

static void keep(binder *self, const char *name, gpuc_value value) {
    value.name = name;
    self->work->arguments[self->work->argument_count++] = value;
    size_t kept = 0;
    for (size_t i = 0; i < self->open_count; i++)
        if (!name || strcmp(self->open[i].start, name) != 0)
            self->open[kept++] = self->open[i];
    self->open_count = kept;
}

// The call reports an argument whose name is unknown, or that is one too many and so has none.
static bool bind(binder *self, const char *name, const char *text) {
    gpuc_value value;
    if (!load_value(&self->inputs, recipient_named(self->work, name), text, &value))
        return false;
    keep(self, name, value);
    return true;
}

static bool bind_column(binder *self, const input_file *table, span name) {
    gpuc_value value;
    if (!table_load(recipient_named(self->work, name.start), table, name, &value))
        return false;
    keep(self, name.start, value);
    return true;
}

// An argument that is no table, or whose columns match no parameter, is left waiting.
static bool bind_columns(binder *self, const char *text) {
    input_file *table;
    if (!open_if_table(&self->inputs, text, (name_list){self->open, self->open_count}, &table))
        return false;
    size_t open_before = self->open_count;
    for (size_t i = 0; table && i < self->open_count;) {
        if (!table_has(table, self->open[i]) || recipient_named(self->work, self->open[i].start).is_out)
            i++;
        else if (!bind_column(self, table, self->open[i]))
            return false;
    }
    if (self->open_count == open_before)
        self->waiting[self->waiting_count++] = text;
    if (table && table_name_count(table) > 0)
        self->table = table;
    return true;
}

// A misspelt name would otherwise pass for a wish to have the whole table.
static bool bind_in_order(binder *self, const char *text) {
    const char *name = self->open_count > 0 ? self->open[0].start : NULL;
    input_file *table;
    if (!open_if_table(&self->inputs, text, (name_list){0}, &table) || !bind(self, name, text))
        return false;
    if (table && name && table_name_count(table) > 1)
        warn("%s has no column '%s', so that parameter gets the whole table; write %s=%s if that is meant",
             file_name_of(text), name, name, text);
    return true;
}

static bool bind_arguments(binder *self) {
    const binding_list *given = &self->work->asked->arguments;
    for (size_t i = 0; i < given->count; i++)
        if (given->items[i].name && !bind(self, given->items[i].name, given->items[i].text))
            return false;
    for (size_t i = 0; i < given->count; i++)
        if (!given->items[i].name && !bind_columns(self, given->items[i].text))
            return false;
    // With too few arguments left, the table was meant to fill a parameter. This fails, and says what columns it has.
    if (self->table && self->open_count > self->waiting_count)
        return bind_column(self, self->table, self->open[0]) && report("'%s' has no argument", self->open[0].start);
    for (size_t i = 0; i < self->waiting_count; i++)
        if (!bind_in_order(self, self->waiting[i]))
            return false;
    return true;
}

static bool set_constants(binder *self) {
    const job *work = self->work;
    const binding_list *constants = &work->asked->constants;
    for (size_t i = 0; i < constants->count; i++) {
        gpuc_value value;
        if (!load_value(&self->inputs, (recipient){.gpu = work->gpu}, constants->items[i].text, &value))
            return false;
        if (gpuc_set_constant_value(work->kernel, constants->items[i].name, value) != GPUC_OK)
            return report_last_error();
    }
    return true;
}

bool load_inputs(job *work) {
    size_t parameters = (size_t)gpuc_parameter_count(work->kernel);
    size_t given = work->asked->arguments.count;
    binder self = {.work = work, .inputs = {.asked = work->asked, .gpu = work->gpu}};
    work->arguments = allocate(parameters + given, sizeof(gpuc_value));
    self.open = work->arguments ? allocate(parameters, sizeof(span)) : NULL;
    self.waiting = self.open ? allocate(given, sizeof(char *)) : NULL;
    for (; self.waiting && self.open_count < parameters; self.open_count++)
        self.open[self.open_count] = span_of(gpuc_parameter_name(work->kernel, (int)self.open_count));
    bool loaded = self.waiting && bind_arguments(&self) && set_constants(&self);
    inputs_free(&self.inputs);
    free(self.waiting);
    free(self.open);
    return loaded;
}
