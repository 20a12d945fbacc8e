// What a workgroup's threads do together. None of it races. The oracle runs the threads as coroutines.
#include "tests/random/generator.h"

#include <string.h>

// In these patterns @ is a fresh stem for names, and # the size of the workgroup. $0 and $1 are ints, and each pattern
// declares the int @. The first line of some declares a shared array of that size.
// NOLINTBEGIN(bugprone-suspicious-missing-comma)
static const char *const exchanges[] = {
    "shared int @_s[#];\n@_s[this.local.x] = $0;\nbarrier();\nint @ = @_s[(uint)$1 % #];\n",
    "shared int @_s[#];\n@_s[this.local.x] = $0;\nbarrier();\nint @ = @_s[# - 1 - this.local.x];\nbarrier();\n"
    "@_s[this.local.x] += @ ^ $1;\nbarrier();\n@ += @_s[(this.local.x + 1) % #];\n",
    "shared int @_s[#];\natomic_add(@_s[(uint)$1 % #], $0);\nbarrier();\nint @ = @_s[this.local.x];\n",
    "shared int @_s[#];\natomic_max(@_s[this.local.x / 3], $0);\nbarrier();\nint @ = @_s[this.local.x / 3];\n",
    "shared int @_s[#];\n@_s[this.local.x] = $0;\nbarrier();\nfor (int @_i = 1; @_i < #; @_i *= 2) {\n"
    "int @_v = this.local.x >= @_i ? @_s[this.local.x - @_i] : 0;\nbarrier();\n@_s[this.local.x] += @_v;\n"
    "barrier();\n}\nint @ = @_s[this.local.x];\n",
    "int @ = subgroup_add($0);\n",
    "int @ = subgroup_min($0);\n",
    "int @ = subgroup_inclusive_add($0);\n",
    "int @ = subgroup_exclusive_xor($0);\n",
    "int @ = subgroup_shuffle($0, $1);\n",
    "int @ = (int)subgroup_ballot($0 > $1);\n",
};

// Here $1 is a block, which all the threads enter or none does.
static const char *const enclosures[] = {
    "for (int @ = 0; @ < 2 + this.group.x % 2; @++) {\n$1}\n",
    "if (this.group.x % 2 == 0) {\n$1}\n",
    "shared int @_s[#];\n@_s[this.local.x] = $0;\nbarrier();\nif (@_s[# - 1] & 1) {\n$1}\n",
    "shared int @_s[#];\n@_s[this.local.x] = $0;\nbarrier();\nint @_n = @_s[0] & 3;\n"
    "for (int @ = 0; @ < @_n; @++) {\n$1}\n",
    "shared int @_s[#];\n@_s[this.local.x] = $0;\nbarrier();\nfor (int @ = 1; @ <= (@_s[0] & 7); @ *= 2) {\n$1}\n",
};
// NOLINTEND(bugprone-suspicious-missing-comma)

// A shared array starts at zero each time that its declaration is reached, which the oracle has to be told.
static node *spell_out(generator *self, const char *pattern, const char *stem, node *first, node *second) {
    pattern = filled(self, filled(self, pattern, '@', stem), '#', spelled(self, "%d", self->made->workgroup_size));
    node *made = LINES(self, pattern, first, second);
    int first_line = (int)strcspn(pattern, "\n");
    if (strncmp(pattern, "shared", strlen("shared")) == 0)
        made->plain = spelled(self, "%.*s\nCLEAR(%s_s);%s", first_line, pattern, stem, pattern + first_line);
    return made;
}

static node *enclosure(generator *self, const char *stem, node *value) {
    scope outside = self->at;
    self->at.depth++;
    self->at.trips *= 3;
    self->longest_loop = self->longest_loop < 3 ? 3 : self->longest_loop;
    const name *changed = pick_name(self, 1 << NAME_VARIABLE, INT);
    node *inside = collective(self);
    inside = then(self, inside, statements(self, roll(self, 2)));
    node *mixed = gathered(self, value_of(self, changed), outside.name_count);
    inside = then(self, inside, LINES(self, spelled(self, "%s = $0;\n", changed->spelling), mixed));
    self->at = outside;
    return spell_out(self, PICK(self, enclosures), stem, value, inside);
}

node *collective(generator *self) {
    const char *stem = fresh_name(self, "w");
    node *first = combined(self, "+", load(self, INT), VALUE(self, INT, 1024, "this.local.x", NULL));
    first = combined(self, "-", first, expression(self, INT, 1));
    if (self->at.depth < 2 && one_in(self, 3))
        return enclosure(self, stem, first);
    node *second = expression(self, INT, 1);
    add_name(self, (name){NAME_VALUE, stem, INT, LARGEST_INT, 0, 0});
    return spell_out(self, PICK(self, exchanges), stem, first, second);
}
