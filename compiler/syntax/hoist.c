// Gives `var` its JavaScript meaning: one variable for the whole function.
//
// Most can be read as `let`, which lets one name a row of an array without copying it. That holds if each mention comes
// after a declaration that has a value, and within that declaration's block. Any other is declared where the function
// begins, and its declarations become assignments.
#include "compiler/syntax/parser.h"

typedef struct var_uses {
    declaration_list declarations;
    bool is_in_scope, must_hoist;
} var_uses;

typedef struct hoister {
    compile_job *job;
    const function *inner; // a function inside this one, while it is visited
    name_table uses;
    LIST(var_uses *) all, in_scope;
    int depth;
} hoister;

static var_uses *uses_of(hoister *self, const char *name) {
    var_uses *uses = names_find(&self->uses, name);
    if (!uses) {
        uses = NEW(self->job, var_uses);
        names_set(self->job, &self->uses, name, uses);
        PUSH(self->job, self->all, uses);
    }
    return uses;
}

static void visit_statement(hoister *self, const statement *source);

static void visit_expression(hoister *self, const expression *source) {
    if (!source || self->depth > MAX_TREE_DEPTH) // which the checker refuses
        return;
    self->depth++;
    if (source->kind == EXPRESSION_NAME && !(self->inner && names_find(&self->inner->own_names, source->name))) {
        var_uses *uses = uses_of(self, source->name);
        uses->must_hoist |= !uses->is_in_scope;
    }
    for (int i = 0; i < source->operands.count; i++)
        visit_expression(self, source->operands.items[i]);
    if (source->function) {
        const function *outer = self->inner;
        self->inner = outer ? outer : source->function;
        visit_statement(self, source->function->body);
        self->inner = outer;
    }
    self->depth--;
}

static void visit_declaration(hoister *self, declaration *source) {
    visit_expression(self, source->initial);
    if (!source->is_var || self->inner || (source->initial && source->initial->function))
        return;
    var_uses *uses = uses_of(self, source->name);
    uses->must_hoist |= uses->is_in_scope || !source->initial;
    uses->is_in_scope = true;
    PUSH(self->job, uses->declarations, source);
    PUSH(self->job, self->in_scope, uses);
}

// A declaration is in scope to the end of the statement around it.
static void visit_child(hoister *self, const statement *source) {
    for (int i = 0; source && i < source->declarations.count; i++)
        visit_declaration(self, source->declarations.items[i]);
    if (source && source->kind != STATEMENT_DECLARATION)
        visit_statement(self, source);
}

static void visit_statement(hoister *self, const statement *source) {
    if (!source)
        return;
    int outer_count = self->in_scope.count;
    visit_child(self, source->kind == STATEMENT_DECLARATION ? source : source->setup);
    visit_expression(self, source->value);
    visit_expression(self, source->step);
    visit_statement(self, source->body);
    visit_statement(self, source->otherwise);
    for (int i = 0; i < source->children.count; i++)
        visit_child(self, source->children.items[i]);
    while (self->in_scope.count > outer_count)
        self->in_scope.items[--self->in_scope.count]->is_in_scope = false;
}

void hoist_variables(compile_job *job, const function *holder, statement *opening) {
    hoister self = {.job = job};
    for (int i = 0; i < holder->parameters.count; i++)
        uses_of(&self, holder->parameters.items[i]->name)->must_hoist = true;
    int parameter_count = self.all.count;
    visit_statement(&self, holder->body);
    for (int i = 0; i < self.all.count; i++) {
        declaration_list declarations = self.all.items[i]->declarations;
        if (!self.all.items[i]->must_hoist || declarations.count == 0)
            continue;
        for (int j = 0; j < declarations.count; j++)
            declarations.items[j]->is_hoisted = true;
        if (i < parameter_count)
            continue;
        declaration *first = NEW(job, declaration);
        *first = (declaration){.name = declarations.items[0]->name, .at = declarations.items[0]->at, .is_script = true};
        PUSH(job, opening->declarations, first);
    }
}
