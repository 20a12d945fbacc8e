// Checks what `this` holds: a thread's place, and the constants.
#include "compiler/check/checker.h"

#include <string.h>

static const char *const axis_members[AXIS_FACT_COUNT] = {"thread", "local",      "group",
                                                          "output", "group_size", "group_count"};
static const char *const subgroup_fields[] = {"size", "lane", "index", "count"};

// Gives `count` if it is not there.
static int place_among(const char *const *names, int count, const char *name) {
    int place = 0;
    while (place < count && strcmp(names[place], name) != 0)
        place++;
    return place;
}

static position start_of(const expression *source) {
    while (source->kind == EXPRESSION_FIELD || source->kind == EXPRESSION_INDEX)
        source = source->operands.items[0];
    return source->at;
}

static term *check_axis_fact(checker *self, axis_fact fact, const char *field, term *axis, const expression *source) {
    if (field && (field[0] < 'x' || field[0] > 'z' || field[1] != '\0')) {
        report_error(self->job, source->at, "this.%s has no field '%s'", axis_members[fact], field);
        report_hint(self->job, "it has x, y and z, and this.%s[k] for axis k", axis_members[fact]);
        return unknown_term(self, source);
    }
    if ((fact == AXIS_THREAD || fact == AXIS_GROUP) && self->result->reads_thread_at.line == 0)
        self->result->reads_thread_at = start_of(source);
    if (fact != AXIS_THREAD && fact != AXIS_OUTPUT)
        note_workgroup_use(self, start_of(source));
    term *made = new_term(self, TERM_AXIS, number_type(GPUC_I32, 1), source);
    made->axis_fact = fact;
    return with_operands(self, made, field ? int_term(self, 'x' - field[0] - 1, source) : axis, NULL);
}

static term *check_subgroup_fact(checker *self, const char *field, const expression *source) {
    int fact = place_among(subgroup_fields, COUNT_OF(subgroup_fields), field);
    if (fact == COUNT_OF(subgroup_fields)) {
        report_error(self->job, source->at, "this.subgroup has no field '%s'", field);
        report_hint(self->job, "it has size, lane, index and count");
        return unknown_term(self, source);
    }
    note_workgroup_use(self, start_of(source));
    term *made = new_term(self, TERM_SUBGROUP_FACT, number_type(GPUC_I32, 1), source);
    made->subgroup_fact = (subgroup_fact)fact;
    return made;
}

static term *check_constant(checker *self, const char *name, const expression *source) {
    constant_list *constants = &self->result->constants;
    int number = 0;
    while (number < constants->count && strcmp(constants->items[number].name, name) != 0)
        number++;
    if (number == MAX_CONSTANTS)
        job_refuse(self->job, GPUC_ERROR_COMPILE, source->at, "this is one more than the limit of %d constants",
                   MAX_CONSTANTS);
    if (number == constants->count)
        PUSH(self->job, *constants, (constant_use){.name = name, .at = source->at});
    term *read = new_term(self, TERM_CONSTANT, constants->items[number].type, source);
    read->constant = number;
    return read;
}

// this.member.field, this.member[axis], or with neither this.member by itself.
term *check_member_of_this(checker *self, const char *member, const char *field, term *axis, const expression *source) {
    int fact = place_among(axis_members, AXIS_FACT_COUNT, member);
    bool is_constants = strcmp(member, "constants") == 0;
    bool is_subgroup = strcmp(member, "subgroup") == 0;
    if (fact < AXIS_FACT_COUNT && (field || axis))
        return check_axis_fact(self, (axis_fact)fact, field, axis, source);
    if (field && (is_constants || is_subgroup))
        return is_constants ? check_constant(self, field, source) : check_subgroup_fact(self, field, source);
    position at = (field || axis ? source->operands.items[0] : source)->at;
    if (fact < AXIS_FACT_COUNT || is_constants || is_subgroup) {
        report_error(self->job, at, "this.%s is not a value by itself", member);
        report_hint(self->job, "write, say, this.%s.%s", member, fact < AXIS_FACT_COUNT ? "x" : "size");
    } else {
        report_error(self->job, at, "'this' has no field '%s'", member);
        report_hint(self->job, "it has thread, output and constants; in a workgroup also local, group, group_size, "
                               "group_count and subgroup");
    }
    return unknown_term(self, source);
}
