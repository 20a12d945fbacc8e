#include "compiler/syntax/advice.h"

#include "support/memory.h"

#include <string.h>

const char advice_on_host_code[] =
    "give gpuc just the function that createKernel() is given; its settings are calls, such as gpuc_set_output()";

static const struct advice {
    const char *words[7], *hint;
} table[] = {
    {{"thread", "threadIdx", "blockIdx", "blockDim", "get_global_id", "gl_GlobalInvocationID"},
     "this thread's position in the output is this.thread.x, .y and .z"},
    {{"__global__", "__kernel", "kernel", "def", "fn"},
     "a kernel returns one element of its output, as in float twice(float a[]) { return 2 * a[this.thread.x]; }"},
    {{"__device__", "__global", "global"}, "leave this word out"},
    {{"let", "var"}, "give the variable a type, or write auto"},
    {{"enum"}, "write constants, as in const int FIRST = 0, SECOND = 1;"},
    {{"vec2", "vec3", "vec4", "make_float2", "make_float3", "make_float4"},
     "the vector types are float2, float3 and float4, made as in float2(x, y)"},
    {{"len", "size", "sizeof"}, "an array's size is a.length, and a.shape[k] along axis k"},
    {{"Math", "math", "np", "numpy", "std"}, "math has C's names here, such as sqrt(x) and M_PI"},
    {{"print", "puts", "console"}, "print with printf(\"%d\\n\", n)"},
    {{"rand", "drand48"}, "random() gives a float from 0 up to 1"},
    {{"__syncthreads", "workgroupBarrier", "memoryBarrierShared"}, "write barrier()"},
    {{"__shared__", "__local", "groupshared"}, "write shared"},
    {{"atomicAdd", "atomicMin", "atomicMax", "atomicExch", "atomicCAS", "atomic_fetch_add"},
     "the atomics are atomic_add(a[i], x), and likewise min, max, and, or, xor, exchange and compare_exchange"},
    {{"modf", "frexp", "sincos", "remquo"},
     "kernels have no pointers, so each result has a function of its own, such as trunc(), ilogb() or remainder()"},
    {{"where", "select"}, "write condition ? a : b"},
    {{"and", "or", "not"}, "the logical operators are &&, || and !"},
};

const char *advice_for(const char *word) {
    for (size_t i = 0; i < COUNT_OF(table); i++)
        for (const char *const *listed = table[i].words; *listed; listed++)
            if (strcmp(*listed, word) == 0)
                return table[i].hint;
    return NULL;
}
