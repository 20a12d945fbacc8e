// What the mapping of an ONNX operator is written against. A mapping is a row of a table and a handler:
//
//     static gpuc_tensor *top_k(onnx_node *node) {
//         gpuc_tensor *indices, *x = onnx_input(node, 0);
//         int64_t k = onnx_input_int(node, 1, 0);
//         gpuc_tensor *values = gpuc_topk(x, k, onnx_axis(node, "axis", -1), &indices, NULL);
//         onnx_set_output(node, 1, indices);
//         return values;
//     }
//
//     {"TopK", top_k, .since = 10, .inputs = {2, 2}, .outputs = 2, .host = HOST(1), .attributes = "axis sorted"},
//
// A handler runs in a scope of its own, and usually inside a trace, so it never reads a tensor. It returns the node's
// first output, which may be one of its inputs, or NULL with the last error set. The importer puts the node's name
// and operator before the message. What gpuc lacks is GPUC_ERROR_UNSUPPORTED.
//
// A function here that fails gives its fallback, NULL or an empty list, and the node then fails with that first error
// whatever the handler returns. So a handler need not check, as long as it is safe with those values.
#ifndef STDLIB_ONNX_NODE_H
#define STDLIB_ONNX_NODE_H

#include "stdlib/operation.h"

// ---- Tables

typedef struct onnx_node onnx_node;
typedef gpuc_tensor *onnx_handler(onnx_node *node);

#define HOST(input) (1u << (input))
#define MANY INT32_MAX

// All that a row says is checked when the model is loaded. An operator may have several rows, for different opsets.
typedef struct onnx_mapping {
    const char *name; // with its domain first, unless that is ONNX's own: "Relu", "com.microsoft.Gelu"
    onnx_handler *handler;
    int since, until; // the first and the last opset; 0 leaves that end open

    // The first `least` inputs are never absent. {0, 0} stands for {1, 1}, and an operator with none has {0, -1}.
    struct {
        int least, most;
    } inputs;
    int outputs;   // the most that it can give; 0 stands for 1
    unsigned host; // the inputs whose values the handler needs, as in HOST(1) | HOST(2)

    // Every attribute that the handler honours, or that cannot matter, with spaces between. A name that ends in ! is
    // required. A string or an int may list the values that are supported: "to! axis mode=nearest|linear layout=0".
    const char *attributes;

    // The size of an output depends on data. One trace ends before the node and the next begins after it, so its
    // handler gets real tensors, and may call operators that wait for the device.
    bool untraced;

    // For a handler that serves several rows.
    union {
        int kind;
        gpuc_tensor *(*unary)(gpuc_tensor *x);
        gpuc_tensor *(*binary)(gpuc_tensor *a, gpuc_tensor *b);
        const void *data;
    } with;
} onnx_mapping;

// Each file of mappings, map_NAME.c, defines `const onnx_mapping onnx_NAME_mappings[]`, which ends with a row of zeros,
// and has a line in tables.h.
#define TABLE(name) extern const onnx_mapping onnx_##name##_mappings[];
#include "stdlib/onnx/tables.h"
#undef TABLE

// ---- The node

gpuc_context *onnx_context(const onnx_node *node);
const onnx_mapping *onnx_row(const onnx_node *node);
int onnx_opset(const onnx_node *node); // the model's, for the operator's domain

// The element type that has this number in ONNX. It fails, naming the type, if gpuc lacks it.
gpuc_dtype onnx_dtype(onnx_node *node, int64_t number);

// ---- Lists, which last until the handler returns

typedef struct onnx_ints {
    size_t count;
    const int64_t *at; // NULL only if the attribute or the input is absent
} onnx_ints;

typedef struct onnx_reals {
    size_t count;
    const double *at;
} onnx_reals;

typedef struct onnx_strings {
    size_t count;
    const char *const *at;
} onnx_strings;

// Both fail if the list is longer than GPUC_MAX_RANK. They do not look at its numbers.
gpuc_shape onnx_as_shape(onnx_node *node, onnx_ints list);
gpuc_axes onnx_as_axes(onnx_node *node, onnx_ints list);

// Zeroed memory that lasts as long, or NULL.
void *onnx_allocate(onnx_node *node, size_t count, size_t size);

// ---- Inputs

size_t onnx_input_count(const onnx_node *node); // up to the last that is present
bool onnx_has_input(const onnx_node *node, size_t index);
gpuc_tensor *onnx_input(onnx_node *node, size_t index); // GPUC_NONE if it is absent
gpuc_tensor *const *onnx_inputs(onnx_node *node);       // all of them

// These two need no tensor on the device. An absent input has no type, and rank 0.
gpuc_dtype onnx_input_dtype(const onnx_node *node, size_t index);
gpuc_shape onnx_input_shape(const onnx_node *node, size_t index);

// Whether the host knows an input's values: always if the row lists it under `host`, and also if it is a small constant
// or comes from shapes. A handler may use that to choose a simpler operator, such as a square for a power of 2.
bool onnx_is_known(const onnx_node *node, size_t index);

// The values of a known input of any type and rank, in row-major order. The last two fail unless it has one element.
onnx_ints onnx_input_ints(onnx_node *node, size_t index);
onnx_reals onnx_input_reals(onnx_node *node, size_t index);
int64_t onnx_input_int(onnx_node *node, size_t index, int64_t fallback);
double onnx_input_real(onnx_node *node, size_t index, double fallback);

// ---- Attributes. Each fails if the attribute has another type.

bool onnx_has_attribute(const onnx_node *node, const char *name);
int64_t onnx_int(onnx_node *node, const char *name, int64_t fallback);
int onnx_axis(onnx_node *node, const char *name, int fallback); // an int, which fails if no tensor has such an axis
double onnx_real(onnx_node *node, const char *name, double fallback);
const char *onnx_string(onnx_node *node, const char *name, const char *fallback);
onnx_ints onnx_int_list(onnx_node *node, const char *name);
onnx_reals onnx_real_list(onnx_node *node, const char *name);
onnx_strings onnx_string_list(onnx_node *node, const char *name);
gpuc_tensor *onnx_tensor(onnx_node *node, const char *name); // GPUC_NONE if it is absent

// The place of a string among the values that the row lists for it, or 0 if it is absent. So list the default first.
int onnx_choice(onnx_node *node, const char *name);

// A list that was an attribute in early opsets and is an input in later ones: whichever of the two is there.
onnx_ints onnx_attribute_or_input(onnx_node *node, const char *name, size_t index);

// ---- Outputs. They must have the types that ONNX specifies, which are not always those that the operators give.

size_t onnx_output_count(const onnx_node *node);
bool onnx_wants_output(const onnx_node *node, size_t index); // something reads it; any but the first may be left unset
void onnx_set_output(onnx_node *node, size_t index, gpuc_tensor *tensor); // does nothing if it is not wanted

#endif
