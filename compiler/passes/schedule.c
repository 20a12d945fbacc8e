// The order of the passes, and the names by which users switch them off.
#include "compiler/passes/schedule.h"

#include "compiler/compiler.h"
#include "compiler/passes/features.h"
#include "compiler/passes/passes.h"

#include <string.h>

typedef enum pass_switch {
    ALWAYS = 0,
    BOUNDS = 1 << 0,
    HOIST = 1 << 1,
    SPLIT = 1 << 2,
    TILE = 1 << 3,
    UNROLL = 1 << 4,
    LANES = 1 << 5,
    STAGE = 1 << 6,
} pass_switch;

static const char *const switch_names[] = {"no-bounds", "no-hoist", "no-split", "no-tile",
                                           "no-unroll", "no-lanes", "no-stage"};

_Static_assert(COUNT_OF(switch_names) <= 8 * sizeof((call_signature){0}.passes_off), "a switch has no bit");

// The programs that a pass is for. A kernel that chose its own workgroups keeps its threads and barriers as written.
typedef enum pass_scope {
    PLAIN,
    AUTHORED,
    ANY
} pass_scope;

typedef struct pass {
    const char *name;
    void (*run)(ir_program *program);
    pass_scope scope;
    unsigned switched_by; // pass_switch flags, any of which turns it off
} pass;

// Every pass that can change a float's rounding comes before baking. So a call gets the same bits from a plan that was
// made for its sizes as from one that was made for any.
// clang-format off
static const pass passes[] = {
    {"store",     store_results,            PLAIN,    ALWAYS},
    {"count",     count_loops,              ANY,      ALWAYS},
    {"limit",     limit_loops,              ANY,      ALWAYS},
    {"unroll",    unroll_loops,             ANY,      UNROLL},
    {"divide",    divide_axes,              PLAIN,    TILE},
    {"bounds",    drop_idle_guards,         ANY,      BOUNDS},
    {"hoist",     hoist_shared_loops,       PLAIN,    HOIST},
    {"matrices",  multiply_on_matrix_units, PLAIN,    TILE},
    {"split",     split_reductions,         PLAIN,    SPLIT},
    {"hoist",     hoist_shared_loops,       PLAIN,    HOIST}, // the parts of one sum may all need the total of another
    {"share",     share_reductions,         PLAIN,    SPLIT},
    {"block",     sum_in_blocks,            ANY,      SPLIT},
    {"bake",      bake_slots,               ANY,      ALWAYS},
    {"pad",       pad_operands,             PLAIN,    STAGE},
    {"unroll",    unroll_inner_loops,       ANY,      UNROLL},
    {"bounds",    drop_idle_guards,         ANY,      BOUNDS},
    {"lanes",     vectorise_outputs,        PLAIN,    LANES},
    {"stage",     stage_operands,           PLAIN,    STAGE},
    {"lanes",     vectorise_outputs,        PLAIN,    LANES}, // for the launches that fill the panels
    {"prefetch",  prefetch_streams,         PLAIN,    STAGE},
    {"product",   stage_products,           PLAIN,    STAGE | TILE},
    {"transpose", stage_transposes,         PLAIN,    STAGE},
    {"tile",      tile_outputs,             PLAIN,    TILE},
    {"runs",      make_runs,                PLAIN,    LANES},
    {"jam",       jam_tiles,                PLAIN,    ALWAYS},
    {"ahead",     fetch_panels_ahead,       PLAIN,    STAGE},
    {"unroll",    unroll_tiled_loops,       PLAIN,    UNROLL},
    {"interior",  peel_interior,            PLAIN,    BOUNDS},
    {"grid",      assign_grid,              ANY,      ALWAYS},
    {"stream",    unroll_streams,           PLAIN,    UNROLL},
    {"converge",  converge_at_barriers,     AUTHORED, ALWAYS},
    {"subgroups", lower_subgroups,          ANY,      ALWAYS},
    {"print",     record_prints,            ANY,      ALWAYS},
    {"phases",    split_phases,             AUTHORED, ALWAYS},
    {"address",   compute_addresses,        ANY,      ALWAYS},
    {"unpack",    unpack_loads,             ANY,      ALWAYS},
};
// clang-format on

gpuc_status schedule_parse(const char *schedule, uint16_t *passes_off) {
    if (strcmp(schedule, "auto") == 0 || strcmp(schedule, "none") == 0) {
        *passes_off = strcmp(schedule, "none") == 0 ? HOIST | SPLIT | TILE | UNROLL | LANES | STAGE : 0;
        return GPUC_OK;
    }
    unsigned off = 0;
    const char *next = schedule;
    do {
        size_t length = strcspn(next, ",");
        size_t found = 0;
        while (found < COUNT_OF(switch_names) &&
               (strncmp(next, switch_names[found], length) != 0 || switch_names[found][length]))
            found++;
        if (found == COUNT_OF(switch_names))
            return fail(
                GPUC_ERROR_INVALID_ARGUMENT,
                "there is no schedule '%s'; write auto, tune, none, or any of no-bounds, no-hoist, no-split, no-tile, "
                "no-unroll, no-lanes and no-stage with commas between them",
                schedule);
        off |= 1U << found;
        next += length;
    } while (*next++ == ',');
    *passes_off = (uint16_t)off;
    return GPUC_OK;
}

// Past 80 levels, lavapipe ignores conditions without a word. The grid takes up the first three here.
static void require_shallow(ir_program *program, const ir_node *launch) {
    IR_WALK (node, launch)
        if (node->control && node->region->depth >= MAX_CONTROL_DEPTH + 3)
            job_refuse(program->job, GPUC_ERROR_COMPILE, node->at,
                       "counting helpers, loops and the branches around them are nested more than the limit of %d deep",
                       MAX_CONTROL_DEPTH);
}

// Any pass may take the last of a launch's work: results turn out to be unused, or a barrier to order nothing.
static void drop_idle_launches(ir_program *program) {
    int kept = 0;
    for (int i = 0; i < program->launches.count; i++) {
        const ir_region *body = ir_body(program->launches.items[i]);
        if (body->first || body->yields.count > 0)
            program->launches.items[kept++] = program->launches.items[i];
    }
    program->launches.count = kept;
}

void schedule(ir_program *program, const kernel_call *call) {
    program->is_changing = call->is_changing;
    program->is_exported = call->is_exported;
    program->loop_limit = call->signature.loop_limit;
    for (size_t i = 0; i < COUNT_OF(passes); i++) {
        bool applies = passes[i].scope == ANY || (passes[i].scope == AUTHORED) == program->is_authored;
        if (!applies || (passes[i].switched_by & call->signature.passes_off))
            continue;
        passes[i].run(program);
        drop_idle_launches(program);
        ir_verify(program, passes[i].name);
    }
    for (int i = 0; i < program->launches.count; i++)
        require_shallow(program, program->launches.items[i]);
}

void simplify_for_call(ir_program *program, const kernel_call *call) {
    program->is_changing = call->is_changing;
    count_loops(program);
    bake_slots(program);
}
