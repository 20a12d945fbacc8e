// A case in the layout of ONNX's own test data: a folder with model.onnx, and test_data_set_0, test_data_set_1 and so
// on, which each hold input_0.pb, output_0.pb and so on.
#ifndef TESTS_ONNX_CASES_H
#define TESTS_ONNX_CASES_H

#include <gpuc.h>

#define DEBIAN_NODE_TESTS "/usr/share/libonnx-testdata/data/node"

// It is GPUC_ERROR_ASSERTION if an output is wrong. The tolerance is the suite's, unless the folder has a data.json
// with "rtol" and "atol".
gpuc_status run_onnx_case(gpuc_context *context, const char *folder, const gpuc_onnx_options *options);

#endif
