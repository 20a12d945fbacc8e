// The end of a GPU report: one table and one JSON file.
#ifndef BENCH_SUMMARY_H
#define BENCH_SUMMARY_H

// Reads device.json, measurements.jsonl and tests.json from the folder, and writes report.json there. Gives the exit
// status: a failure if a test failed, or if one of gpuc's kernels was wrong or did not finish.
int summarise(const char *folder);

#endif
