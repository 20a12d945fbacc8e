// Something that belongs to a context, and is destroyed with it unless it has left the context's list before then.
#ifndef RUNTIME_RESIDENT_H
#define RUNTIME_RESIDENT_H

#include <stddef.h>

// The first member of its owner, as a rule.
typedef struct resident {
    void (*destroy)(struct resident *self); // which calls resident_leave()
    struct resident *next, **link;          // `link` is what points to it
} resident;

static inline void resident_enter(resident **list, resident *self) {
    self->next = *list;
    self->link = list;
    if (self->next)
        self->next->link = &self->next;
    *list = self;
}

// It does nothing to one that is zeroed, or has left.
static inline void resident_leave(resident *self) {
    if (!self->link)
        return;
    *self->link = self->next;
    if (self->next)
        self->next->link = self->link;
    self->link = NULL;
}

// The newest goes first.
static inline void residents_destroy(resident **list) {
    while (*list)
        (*list)->destroy(*list);
}

#endif
