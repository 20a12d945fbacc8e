// Conveniences over the plain functions of gpuc.h, which includes this file. They need C11 or C++11, and evaluate each
// argument once. Names with "private" in them are not part of the interface.
//
//   GPUC_SHAPE(2, 3)                        a gpuc_shape
//   GPUC_VALUE(x)                           a gpuc_value from a number, a tensor or a gpuc_value
//   GPUC_NAMED("x", x)                      the same, with a name
//   GPUC_OPTIONS(type, .field = value)      a pointer to an option struct with its size filled in (C only)
//   gpuc_call(kernel, a, 2.5, ...)          gpuc_invoke() with up to 16 arguments
//   gpuc_run(graph, a, 2.5, ...)            gpuc_graph_run() likewise
//   gpuc_set_output(kernel, x[, y[, z]])
//   gpuc_set_constant(kernel, "name", x)
#ifndef GPUC_MACROS_H
#define GPUC_MACROS_H

#define GPUC_NAMED(name, x) gpuc_named_value((name), GPUC_VALUE(x))
#define gpuc_set_output(kernel, ...) gpuc_set_output_sizes((kernel), GPUC_SHAPE(__VA_ARGS__))
#define gpuc_set_constant(kernel, name, x) gpuc_set_constant_value((kernel), (name), GPUC_VALUE(x))

static inline gpuc_value gpuc_private_same(gpuc_value value) {
    return value;
}

#ifdef __cplusplus

#include <type_traits>

extern "C++" {
namespace gpuc_private {

inline gpuc_value value(gpuc_value given) {
    return given;
}

inline gpuc_value value(gpuc_tensor *tensor) {
    return gpuc_tensor_value(tensor);
}

template <class T, class = typename std::enable_if<std::is_arithmetic<T>::value>::type> gpuc_value value(T number) {
    if (std::is_same<T, bool>::value)
        return gpuc_bool_value(static_cast<bool>(number));
    if (std::is_floating_point<T>::value)
        return gpuc_float_value(static_cast<double>(number));
    if (std::is_unsigned<T>::value)
        return gpuc_uint_value(static_cast<uint64_t>(number));
    return gpuc_int_value(static_cast<int64_t>(number));
}

template <class... T> gpuc_shape shape(T... sizes) {
    const int64_t list[] = {static_cast<int64_t>(sizes)..., 0};
    return gpuc_make_shape(sizeof...(sizes), list);
}

template <class... T> gpuc_tensor *call(gpuc_kernel *kernel, T... arguments) {
    const gpuc_value list[] = {value(arguments)..., gpuc_value()};
    return gpuc_invoke(kernel, list, sizeof...(arguments), nullptr);
}

template <class... T> gpuc_status run(gpuc_graph *graph, T... inputs) {
    const gpuc_value list[] = {value(inputs)..., gpuc_value()};
    return gpuc_graph_run(graph, list, sizeof...(inputs));
}

} // namespace gpuc_private
}

#define GPUC_SHAPE(...) gpuc_private::shape(__VA_ARGS__)
#define GPUC_VALUE(x) gpuc_private::value(x)
#define gpuc_call(...) gpuc_private::call(__VA_ARGS__)
#define gpuc_run(...) gpuc_private::run(__VA_ARGS__)

#else

#define GPUC_OPTIONS(type, ...) (&(const type){.size = sizeof(type), __VA_ARGS__})

// The leading 0 keeps the list legal when it is empty.
#define GPUC_SHAPE(...) \
    gpuc_make_shape((int)(sizeof((int64_t[]){0, __VA_ARGS__}) / sizeof(int64_t)) - 1, &(int64_t[]){0, __VA_ARGS__}[1])

// clang-format off
#define GPUC_VALUE(x)                              \
    _Generic((x),                                  \
        gpuc_value: gpuc_private_same,             \
        gpuc_tensor *: gpuc_tensor_value,          \
        void *: gpuc_tensor_value,                 \
        bool: gpuc_bool_value,                     \
        float: gpuc_float_value,                   \
        double: gpuc_float_value,                  \
        long double: gpuc_float_value,             \
        char: gpuc_int_value,                      \
        signed char: gpuc_int_value,               \
        unsigned char: gpuc_uint_value,            \
        short: gpuc_int_value,                     \
        unsigned short: gpuc_uint_value,           \
        int: gpuc_int_value,                       \
        unsigned: gpuc_uint_value,                 \
        long: gpuc_int_value,                      \
        long long: gpuc_int_value,                 \
        unsigned long: gpuc_uint_value,            \
        unsigned long long: gpuc_uint_value)(x)
// clang-format on

#define gpuc_call(...) GPUC_PRIVATE_CALL(GPUC_PRIVATE_COUNT(__VA_ARGS__), __VA_ARGS__, 0)
#define GPUC_PRIVATE_CALL(count, ...) GPUC_PRIVATE_INVOKE(count, __VA_ARGS__)
#define GPUC_PRIVATE_INVOKE(count, kernel, ...) \
    gpuc_invoke((kernel), (const gpuc_value[]){GPUC_PRIVATE_VALUES_##count(__VA_ARGS__)}, count, NULL)
#define gpuc_run(...) GPUC_PRIVATE_RUN(GPUC_PRIVATE_COUNT(__VA_ARGS__), __VA_ARGS__, 0)
#define GPUC_PRIVATE_RUN(count, ...) GPUC_PRIVATE_GRAPH_RUN(count, __VA_ARGS__)
#define GPUC_PRIVATE_GRAPH_RUN(count, graph, ...) \
    gpuc_graph_run((graph), (const gpuc_value[]){GPUC_PRIVATE_VALUES_##count(__VA_ARGS__)}, count)
#define GPUC_PRIVATE_COUNT(...) \
    GPUC_PRIVATE_PICK(__VA_ARGS__, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, 0)
#define GPUC_PRIVATE_PICK(kernel, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, count, ...) count
#define GPUC_PRIVATE_VALUES_0(...) gpuc_int_value(0)
#define GPUC_PRIVATE_VALUES_1(x, ...) GPUC_VALUE(x), GPUC_PRIVATE_VALUES_0(__VA_ARGS__)
#define GPUC_PRIVATE_VALUES_2(x, ...) GPUC_VALUE(x), GPUC_PRIVATE_VALUES_1(__VA_ARGS__)
#define GPUC_PRIVATE_VALUES_3(x, ...) GPUC_VALUE(x), GPUC_PRIVATE_VALUES_2(__VA_ARGS__)
#define GPUC_PRIVATE_VALUES_4(x, ...) GPUC_VALUE(x), GPUC_PRIVATE_VALUES_3(__VA_ARGS__)
#define GPUC_PRIVATE_VALUES_5(x, ...) GPUC_VALUE(x), GPUC_PRIVATE_VALUES_4(__VA_ARGS__)
#define GPUC_PRIVATE_VALUES_6(x, ...) GPUC_VALUE(x), GPUC_PRIVATE_VALUES_5(__VA_ARGS__)
#define GPUC_PRIVATE_VALUES_7(x, ...) GPUC_VALUE(x), GPUC_PRIVATE_VALUES_6(__VA_ARGS__)
#define GPUC_PRIVATE_VALUES_8(x, ...) GPUC_VALUE(x), GPUC_PRIVATE_VALUES_7(__VA_ARGS__)
#define GPUC_PRIVATE_VALUES_9(x, ...) GPUC_VALUE(x), GPUC_PRIVATE_VALUES_8(__VA_ARGS__)
#define GPUC_PRIVATE_VALUES_10(x, ...) GPUC_VALUE(x), GPUC_PRIVATE_VALUES_9(__VA_ARGS__)
#define GPUC_PRIVATE_VALUES_11(x, ...) GPUC_VALUE(x), GPUC_PRIVATE_VALUES_10(__VA_ARGS__)
#define GPUC_PRIVATE_VALUES_12(x, ...) GPUC_VALUE(x), GPUC_PRIVATE_VALUES_11(__VA_ARGS__)
#define GPUC_PRIVATE_VALUES_13(x, ...) GPUC_VALUE(x), GPUC_PRIVATE_VALUES_12(__VA_ARGS__)
#define GPUC_PRIVATE_VALUES_14(x, ...) GPUC_VALUE(x), GPUC_PRIVATE_VALUES_13(__VA_ARGS__)
#define GPUC_PRIVATE_VALUES_15(x, ...) GPUC_VALUE(x), GPUC_PRIVATE_VALUES_14(__VA_ARGS__)
#define GPUC_PRIVATE_VALUES_16(x, ...) GPUC_VALUE(x), GPUC_PRIVATE_VALUES_15(__VA_ARGS__)

#endif
#endif
