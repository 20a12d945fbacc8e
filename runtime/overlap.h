// Whether views of one storage reach the same element. The answer is exact, so that the two halves of each row, or the
// odd and the even elements, count as apart. Only for contrived strides does the search give up and say yes.
#ifndef RUNTIME_OVERLAP_H
#define RUNTIME_OVERLAP_H

#include "runtime/shape.h"

bool layouts_overlap(const tensor_layout *a, const tensor_layout *b);

// By two different indexes, as a broadcast view does.
bool layout_overlaps_itself(const tensor_layout *layout);

#endif
