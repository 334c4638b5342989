#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static const char *const SETTINGS[][5] = {{"format", "libsvm"},
                                              {"format", "libsvm", "group", "qid"}};
    check_reader(bytes, size, SETTINGS[size % 2]);
    return 0;
}
