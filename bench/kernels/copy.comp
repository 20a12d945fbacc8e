#version 450
// copy.gpuc, written by hand to move 16 bytes in each thread. The benchmark defines GROUP and COUNT.
layout(local_size_x = GROUP) in;
layout(push_constant) uniform Push { uint first_group; };
layout(binding = 2) restrict readonly buffer X { vec4 x[]; };
layout(binding = 3) restrict writeonly buffer Result { vec4 result[]; };

void main() {
    uint i = first_group * GROUP + gl_GlobalInvocationID.x;
    if (i < COUNT / 4)
        result[i] = x[i];
}
