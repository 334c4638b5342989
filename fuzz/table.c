/* The input's size chooses the options. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static const char *const SETTINGS[][11] = {
        {"format", "csv", "target", "y"},
        {"format", "csv", "target", "y", "id", "k", "count", "n", "group", "g"},
        {"format", "csv", "target", "y", "categorical", "n", "missing", "-,9", "text", "k"},
        {"format", "csv", "target", "y", "skip-rows", "1", "verbatim", "n", "loss", "softmax"},
        {"format", "csv", "target", "1", "no-header", "true", "encoding", "windows-1252"},
    };
    check_reader(bytes, size, SETTINGS[size % (sizeof SETTINGS / sizeof *SETTINGS)]);
    return 0;
}
