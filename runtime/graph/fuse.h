// Replaces groups of a recording's calls with one call each. docs/scheduling.md says which.
#ifndef RUNTIME_GRAPH_FUSE_H
#define RUNTIME_GRAPH_FUSE_H

#include "runtime/graph/recording.h"

// The recording must have no dead calls. If this fails, it is fit only to be freed.
gpuc_status fuse_calls(recording *self);

#endif
