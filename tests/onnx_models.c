// Running ONNX models: inputs, shape arithmetic, stages, control flow, functions and custom operators. onnx_operators.c
// covers the operators.
#include "tests/cli_checks.h"
#include "tests/onnx_writer.h"

#define LONGS(...) VECTOR(GPUC_I64, int64_t, __VA_ARGS__)

// Gives the first output.
#define RUN(model, ...) run_model((model), (gpuc_value[]){__VA_ARGS__}, COUNT_OF(((gpuc_value[]){__VA_ARGS__})))
#define V GPUC_VALUE

static gpuc_tensor *run_model(gpuc_onnx *model, const gpuc_value *inputs, size_t count) {
    gpuc_onnx_run(model, inputs, count);
    return gpuc_onnx_result(model, NULL);
}

static gpuc_onnx *load(piece graph) {
    return parse_model(model_of(graph), NULL);
}

static size_t graph_count(const gpuc_onnx *model) {
    size_t count = 0;
    while (gpuc_onnx_graph(model, count))
        count++;
    return count;
}

static uint64_t launches_of(const gpuc_onnx *model) {
    return gpuc_onnx_graph(model, 0) ? gpuc_get_graph_stats(gpuc_onnx_graph(model, 0))->launches : UINT64_MAX;
}

// y = relu(x - w), with its nodes out of order. w has a default.
static piece difference(void) {
    return GRAPH(input("w", FLOAT, "2"), input("x", FLOAT, "n"), FLOAT_CONSTANT("w", "2", 1, 5), NODE("Relu d -> y"),
                 NODE("Sub x w -> d"), output("y"));
}

// ---- Inputs and outputs

TEST(a_model_is_fused_into_one_graph) {
    gpuc_onnx *model = load(difference());
    CHECK_ERROR(!gpuc_onnx_result(model, NULL), GPUC_ERROR_INVALID_ARGUMENT, "has not run yet");
    CHECK_VALUES(RUN(model, V(FLOATS(4, 4))), 3, 0);
    CHECK(graph_count(model) == 1 && launches_of(model) == 1);
    gpuc_release(gpuc_onnx_result(model, "y")); // which does nothing
    const gpuc_graph *first = gpuc_onnx_graph(model, 0);
    CHECK_VALUES(RUN(model, V(gpuc_onnx_result(model, "y"))), 2, 0);
    CHECK(gpuc_onnx_graph(model, 0) == first);
    CHECK_VALUES(RUN(model, GPUC_NAMED("w", FLOATS(0, 1)), V(FLOATS(4, 4))), 4, 3);
    CHECK_VALUES(RUN(model, V(FLOATS(4, 9))), 3, 4);
}

TEST(a_result_that_is_fed_back_may_be_an_output_too) {
    gpuc_onnx *model = load(GRAPH(input("x", FLOAT, "1"), NODE("Neg x -> y"), output("y"), output("x")));
    CHECK_VALUES(RUN(model, V(RUN(model, V(3)))), 3);
    CHECK_VALUES(gpuc_onnx_result(model, "x"), -3);
}

TEST_ONCE(inputs_are_checked_against_their_ports) {
    gpuc_onnx *model = load(difference());
    gpuc_tensor *x = FLOATS(4, 4);
    CHECK(gpuc_onnx_input_port(model, 1)->optional && !gpuc_onnx_input_port(model, 0)->optional);
    CHECK_ERROR(!run_model(model, NULL, 0), GPUC_ERROR_INVALID_ARGUMENT, "'x' is missing; the model takes f32[n]");
    CHECK_ERROR(!RUN(model, GPUC_NAMED("z", x)), GPUC_ERROR_INVALID_ARGUMENT, "no input 'z'; it has x");
    CHECK_ERROR(!RUN(model, GPUC_NAMED("x", x), GPUC_NAMED("x", x)), GPUC_ERROR_INVALID_ARGUMENT, "given twice");
    CHECK_ERROR(!RUN(model, V(x), V(x), V(x)), GPUC_ERROR_INVALID_ARGUMENT, "has 2 inputs, but is given 3");
    CHECK_ERROR(!RUN(model, V(LONGS(1, 2))), GPUC_ERROR_INVALID_ARGUMENT, "is i64[2], but the model takes f32[n]");
    CHECK_ERROR(!RUN(model, V(x), V(FLOATS(1))), GPUC_ERROR_INVALID_SHAPE, "is f32[1], but the model takes f32[2]");
    CHECK_ERROR(!RUN(model, V(FLOATS(1, 2, 3))), GPUC_ERROR_INVALID_SHAPE, "Sub, which gives 'd': ");
    CHECK_VALUES(RUN(model, V(gpuc_from_host(gpu, GPUC_F64, GPUC_SHAPE(2), (double[]){4, 7}))), 3, 2);
    CHECK_ERROR(!gpuc_onnx_result(model, "d"), GPUC_ERROR_INVALID_ARGUMENT, "no output 'd'; it has y");
    gpuc_onnx *wrong = load(GRAPH(input("n", INT32, ""), typed_output("n", FLOAT, "")));
    CHECK_ERROR(!RUN(wrong, V(1.5)), GPUC_ERROR_INVALID_ARGUMENT, "is the number 1.5, but the model takes i32[]");
    CHECK_ERROR(!RUN(wrong, V(1)), GPUC_ERROR_FILE_FORMAT, "declares its output 'n' as f32, but computes i32");
}

TEST(a_model_can_join_a_trace) {
    gpuc_onnx *model = load(difference());
    gpuc_graph *graph = gpuc_trace_begin(gpu);
    gpuc_graph_output(graph, "y", gpuc_neg(RUN(model, V(gpuc_graph_input(graph, "x", GPUC_F32, GPUC_SHAPE(2))))));
    CHECK_OK(gpuc_graph_compile(graph, NULL));
    CHECK_OK(gpuc_graph_run(graph, (gpuc_value[]){V(FLOATS(4, 9))}, 1));
    CHECK_VALUES(gpuc_graph_result(graph, "y"), -3, -4);
}

// ---- Shapes

// The host computes `y` from constants, with no call.
static void check_folds(piece graph, const int64_t *expected, size_t count) {
    gpuc_onnx *model = parse_model(model_of(JOIN(graph, output("y"))), GPUC_OPTIONS(gpuc_onnx_options, .eager = true));
    uint64_t calls = gpuc_get_stats(gpu)->calls;
    gpuc_tensor *y = run_model(model, NULL, 0);
    CHECK(gpuc_get_stats(gpu)->calls == calls);
    int64_t actual[8] = {0};
    if (CHECK_OK(gpuc_read(y, GPUC_I64, actual, COUNT_OF(actual))) && CHECK(gpuc_tensor_count(y) == count))
        for (size_t i = 0; i < count; i++)
            CHECK_THAT(actual[i] == expected[i], "%lld is not %lld", (long long)actual[i], (long long)expected[i]);
}

#define CHECK_FOLDS(graph, ...) check_folds((graph), (int64_t[]){__VA_ARGS__}, COUNT_OF(((int64_t[]){__VA_ARGS__})))

TEST_ONCE(shape_arithmetic_is_exact_on_the_host) {
    piece ab = GRAPH(INT_CONSTANT("a", "3", INT64_MAX, -7, INT64_MIN), INT_CONSTANT("b", "3", -2, 2, -1));
    CHECK_FOLDS(GRAPH(ab, NODE("Add a b -> y")), INT64_MAX - 2, -5, INT64_MAX);
    CHECK_FOLDS(GRAPH(ab, NODE("Div a b -> y")), -(INT64_MAX / 2), -3, INT64_MIN);
    CHECK_FOLDS(GRAPH(ab, NODE("Mod a b -> y")), -1, 1, 0);
    CHECK_FOLDS(GRAPH(ab, NODE("Less a b -> c"), NODE("Where c b a -> y")), INT64_MAX, 2, -1);
    CHECK_FOLDS(GRAPH(ab, NODE("ReduceProd b -> y")), 4);
    CHECK_FOLDS(GRAPH(INT_CONSTANT("a", "", INT64_MAX), INT_CONSTANT("b", "", INT64_MIN), NODE("Range a b b -> y")),
                INT64_MAX, -1);
    CHECK_FOLDS(GRAPH(INT_CONSTANT("n", "1", 7), FLOAT_CONSTANT("k", "", 0.5f), NODE("CastLike n k -> f"),
                      NODE("Mul f k -> h"), NODE("Ceil h -> c"), NODE_WITH("Cast c -> y", int_attribute("to", INT64))),
                4);
}

TEST_ONCE(lists_are_rearranged_on_the_host) {
    piece m = GRAPH(INT_CONSTANT("m", "2,3", 1, 2, 3, 4, 5, 6), INT_CONSTANT("last", "1", -1),
                    INT_CONSTANT("low", "1", INT64_MIN));
    CHECK_FOLDS(GRAPH(m, NODE("Slice m last low last last -> y")), 3, 2, 1, 6, 5, 4);
    CHECK_FOLDS(GRAPH(m, NODE("Slice m last low last low -> y")), 3, 6);
    CHECK_FOLDS(GRAPH(m, NODE("Transpose m -> t"), NODE("Reshape t last -> y")), 1, 4, 2, 5, 3, 6);
    CHECK_FOLDS(GRAPH(m, NODE_WITH("Gather m last -> g", int_attribute("axis", 1)),
                      NODE_WITH("Concat g m -> y", int_attribute("axis", -1))),
                3, 1, 2, 3, 6, 4, 5, 6);
    CHECK_FOLDS(GRAPH(m, NODE("Gather m last -> g"), NODE("Squeeze g -> s"), NODE("Unsqueeze s last -> u"),
                      INT_CONSTANT("two", "1", 2), NODE("Expand u two -> y")),
                4, 4, 5, 5, 6, 6);
}

TEST(a_shape_may_be_an_input) {
    gpuc_onnx *model =
        load(GRAPH(input("x", FLOAT, "n"), input("rows", INT64, "1"), NODE("Shape x -> n"),
                   NODE("Div n rows -> columns"), NODE_WITH("Concat rows columns -> shape", int_attribute("axis", 0)),
                   NODE("Reshape x shape -> y"), output("y")));
    gpuc_tensor *x = FLOATS(1, 2, 3, 4, 5, 6);
    for (int64_t run = 0, rows = 2; run < 3; run++, rows = 5 - rows) {
        gpuc_tensor *y = RUN(model, V(x), V(LONGS(rows)));
        CHECK_VALUES(y, 1, 2, 3, 4, 5, 6);
        CHECK(gpuc_tensor_shape(y).sizes[0] == rows && graph_count(model) == 1);
    }
}

TEST(shapes_that_keep_changing_are_traced_only_when_they_recur) {
    gpuc_onnx *model = load(GRAPH(input("x", FLOAT, "n"), NODE("Size x -> y"), output("y")));
    for (int n = 1; n < 10; n++)
        CHECK_VALUES(RUN(model, V(gpuc_zeros(gpu, GPUC_F32, GPUC_SHAPE(n)))), n);
    CHECK(graph_count(model) == 0);
    for (int run = 0; run < 2; run++)
        CHECK_VALUES(RUN(model, V(gpuc_zeros(gpu, GPUC_F32, GPUC_SHAPE(9)))), 9);
    CHECK(graph_count(model) == 1);
}

// ---- Control flow

// y is x's negation, and z is the sum of x and y if x is not 0, and otherwise 7.
TEST(a_branch_on_data_ends_a_stage) {
    piece choice = NODE_WITH("If c -> z", graph_attribute("then_branch", GRAPH(NODE("Add x y -> sum"), output("sum"))),
                             graph_attribute("else_branch", GRAPH(FLOAT_CONSTANT("seven", "1", 7), output("seven"))));
    gpuc_onnx *model =
        load(GRAPH(input("x", FLOAT, "1"), NODE("Neg x -> y"), NODE_WITH("Cast y -> c", int_attribute("to", BOOL)),
                   choice, output("y"), output("z")));
    CHECK_VALUES(RUN(model, V(FLOATS(0))), 0);
    CHECK_VALUES(gpuc_onnx_result(model, "z"), 7);
    CHECK_VALUES(RUN(model, V(3)), -3);
    CHECK(graph_count(model) == 2);
    // The second stage reads x after the first has overwritten the result that x was.
    CHECK_VALUES(RUN(model, V(gpuc_onnx_result(model, "y"))), 3);
    CHECK_VALUES(gpuc_onnx_result(model, "z"), 0);
    gpuc_graph *graph = gpuc_trace_begin(gpu);
    CHECK_ERROR(!RUN(model, V(gpuc_graph_input(graph, "x", GPUC_F32, GPUC_SHAPE(1)))), GPUC_ERROR_UNSUPPORTED,
                "cannot join a trace");
    gpuc_destroy_graph(graph);
}

// Adds x to a total, and lists the totals, for n trips or until `test` says to stop.
static gpuc_onnx *load_loop(const char *test) {
    piece body =
        GRAPH(input("i", INT64, ""), input("on", BOOL, ""), input("total", FLOAT, "1"), NODE("Add total x -> next"),
              NODE(test), output("again"), output("next"), typed_output("next", FLOAT, "1"));
    return load(GRAPH(input("n", INT64, ""), input("x", FLOAT, "1"), initializer("go", BOOL, "", "\1", 1),
                      FLOAT_CONSTANT("ten", "1", 10),
                      NODE_WITH("Loop n go x -> last all", graph_attribute("body", body)), output("all"),
                      output("last")));
}

TEST(a_loop_is_unrolled_where_the_host_can_count_its_trips) {
    gpuc_onnx *model = load_loop("Identity on -> again");
    CHECK_VALUES(RUN(model, V(3), V(2)), 4, 6, 8);
    CHECK(graph_count(model) == 1);
    gpuc_shape none = gpuc_tensor_shape(RUN(model, V(0), V(2)));
    CHECK(none.rank == 2 && none.sizes[0] == 0 && none.sizes[1] == 1);
    CHECK_VALUES(gpuc_onnx_result(model, "last"), 2);
}

TEST(a_loop_on_data_replays_its_body) {
    gpuc_onnx *model = load_loop("Less next ten -> again");
    CHECK_VALUES(RUN(model, V(INT64_MAX), V(3)), 6, 9, 12);
    CHECK_VALUES(RUN(model, V(INT64_MAX), V(4)), 8, 12);
    CHECK_VALUES(gpuc_onnx_result(model, "last"), 12);
    CHECK_VALUES(RUN(model, V(2), V(1)), 2, 3);
}

static bool stops_at_zero(void *patience) {
    return --*(int *)patience <= 0;
}

// Neither launches anything from a graph.
TEST_ONCE(an_empty_loop_and_an_eager_model_can_be_interrupted) {
    piece body = GRAPH(input("i", INT64, ""), input("on", BOOL, ""), input("a", INT64, ""), output("on"), output("i"));
    gpuc_onnx *loop =
        load(GRAPH(input("n", INT64, ""), NODE_WITH("Loop n _ n -> y", graph_attribute("body", body)), output("y")));
    gpuc_onnx *eager = parse_model(model_of(difference()), GPUC_OPTIONS(gpuc_onnx_options, .eager = true));
    int patience = 2000;
    CHECK_OK(gpuc_set_interrupt_handler(gpu, stops_at_zero, &patience));
    CHECK_ERROR(!RUN(loop, V(10000)), GPUC_ERROR_INTERRUPTED, "interrupted");
    CHECK_ERROR(!RUN(eager, V(FLOATS(4, 4))), GPUC_ERROR_INTERRUPTED, "interrupted");
    CHECK_OK(gpuc_set_interrupt_handler(gpu, NULL, NULL));
    CHECK_VALUES(RUN(loop, V(10000)), 9999);
}

TEST(a_scan_may_go_backwards) {
    piece body = GRAPH(input("total", FLOAT, ""), input("item", FLOAT, ""), NODE("Add total item -> next"),
                       output("next"), output("next"));
    piece scan = NODE_WITH("Scan zero x -> _ y", graph_attribute("body", body), int_attribute("num_scan_inputs", 1),
                           ints_attribute("scan_input_directions", 1), ints_attribute("scan_output_directions", 1));
    CHECK_VALUES(
        RUN(load(GRAPH(input("x", FLOAT, "n"), FLOAT_CONSTANT("zero", "", 0), scan, output("y"))), V(FLOATS(1, 2, 4))),
        7, 6, 4);
}

// ---- Functions and custom operators

TEST_ONCE(a_function_takes_attributes_from_its_call_or_its_defaults) {
    piece constant = FUNCTION_NODE(node_fields("Constant -> k"), reference_attribute("value_int", "by"));
    piece by_ten = message_field(11, JOIN(text_field(1, "by"), number_field(20, 2), number_field(3, 10)));
    piece scale = function("my:Scale a -> b", JOIN(constant, FUNCTION_NODE(node_fields("Mul a k -> b")), by_ten));
    piece outer =
        function("my:Outer a -> b", FUNCTION_NODE(node_fields("my:Scale a -> b"), reference_attribute("by", "factor")));
    piece graph = GRAPH(INT_CONSTANT("k", "", 2), NODE_WITH("my:Outer k -> a", int_attribute("factor", 3)),
                        NODE("my:Outer a -> y"), output("y"));
    CHECK_VALUES(run_model(parse_model(JOIN(model_of(graph), scale, outer), NULL), NULL, 0), 60);
}

TEST(a_kernel_can_be_an_operator) {
    gpuc_kernel *kernel =
        gpuc_create_kernel(gpu, "float f(float scale, float x) { return scale * x + this.constants.shift; }");
    const gpuc_onnx_options *options = GPUC_OPTIONS(
        gpuc_onnx_options, .operators = &(gpuc_onnx_operator){"my", "Affine", kernel}, .operator_count = 1);
    piece ends = GRAPH(input("x", FLOAT, "n"), NODE("Relu a -> y"), output("y"));
    piece affine = NODE_WITH("my:Affine x -> a", float_attribute("scale", 2.5f), int_attribute("shift", -3));
    gpuc_onnx *model = parse_model(model_of(GRAPH(ends, affine)), options);
    CHECK_VALUES(RUN(model, V(FLOATS(1, 2))), 0, 2);
    CHECK(launches_of(model) == 1);
    model =
        parse_model(model_of(GRAPH(ends, NODE_WITH("my:Affine x -> a", string_attribute("mode", "fast")))), options);
    CHECK_ERROR(!RUN(model, V(1)), GPUC_ERROR_UNSUPPORTED, "'mode' is not numeric");
    CHECK_ERROR(!parse_model(model_of(GRAPH(ends, NODE("other:Affine x -> a"))), options), GPUC_ERROR_UNSUPPORTED,
                "other.Affine");
}

// ---- The command

TEST_ONCE(the_command_describes_and_runs_a_model) {
    piece model = model_of(GRAPH(input("past.0", FLOAT, "n,2"), input("k", INT64, ""), NODE("Shape past.0 -> s"),
                                 output("s"), output("k")));
    piece seven = JOIN(tensor_header("", INT64, ""), number_field(7, 7));
    const char *path = test_file("m.onnx", model.bytes, model.size), *k = test_file("k.pb", seven.bytes, seven.size);
    check_prints((example){test_format("infer %s", path),
                           "opset 20, 1 node, 0.0 MB of weights\ninputs:\n  past.0  f32[n, 2]\n  k       i64[]\n"
                           "outputs:\n  s  ?[...]\n  k  ?[...]\nunsupported: nothing"});
    check_prints((example){test_format("infer %s %s past.0=[[1,2]]", path, k), "{\"s\": [1, 2], \"k\": 7}"});
    command_result timed = run_command(GPUC "infer %s [[1,2]] %s --bench 3 -o %s", path, k, test_path("new/out"));
    CHECK(timed.status == 0 && strstr(timed.out, "\"runs\": 3"));
    CHECK_VALUES(gpuc_load_npy(gpu, test_path("new/out/output_1.npy")), 7);
    check_fails(1, (example){test_format("infer %s past=[[1,2]]", path), "no input 'past'"});
    check_fails(1, (example){test_format("infer %s [[1,2]]", path), "'k' is missing"});
    check_fails(2, (example){"infer", "no model was given"});
    check_fails(2, (example){"run -e 1 --data-root .", "an option of 'infer'"});
}
