#include "check.h"

#include <ftw.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "platform/limits.h"

static int enter_new_folder(void **state) {
    static char folder[32];
    (void)snprintf(folder, sizeof folder, "/tmp/steadfit-XXXXXX");
    *state = mkdtemp(folder);
    return *state == NULL ? -1 : chdir(folder);
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk) {
    (void)info;
    (void)type;
    (void)walk;
    return remove(path);
}

static int remove_folder(void **state) {
    return nftw(*state, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static void write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

static void test_version_2_takes_the_tightest_ancestor(void **state) {
    (void)state;
    assert_int_equal(sf_cpu_quota("groups", "."), INT_MAX);
    assert_int_equal(mkdir("a", 0700), 0);
    assert_int_equal(mkdir("a/b", 0700), 0);
    write_file("groups", "0::/a/b\n");
    write_file("a/b/cpu.max", "max 100000\n");
    assert_int_equal(sf_cpu_quota("groups", "."), INT_MAX);
    write_file("cpu.max", "800000 100000\n");
    assert_int_equal(sf_cpu_quota("groups", "."), 8);
    write_file("a/cpu.max", "250000 100000\n");
    assert_int_equal(sf_cpu_quota("groups", "."), 3);
}

static void test_version_1_inside_a_container(void **state) {
    (void)state;
    assert_int_equal(mkdir("cpu", 0700), 0);
    write_file("groups", "5:cpuset:/other\n4:cpu,cpuacct:/docker/hidden\n");
    write_file("cpu/cpu.cfs_period_us", "100000\n");
    write_file("cpu/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(sf_cpu_quota("groups", "."), INT_MAX);
    write_file("cpu/cpu.cfs_quota_us", "50000\n");
    assert_int_equal(sf_cpu_quota("groups", "."), 1);
}

static void test_memory_limits_of_both_versions(void **state) {
    (void)state;
    assert_int_equal(mkdir("a", 0700), 0);
    assert_int_equal(mkdir("memory", 0700), 0);
    write_file("groups", "4:memory:/hidden\n0::/a\n");
    write_file("a/memory.max", "max\n");
    assert_true(isinf(sf_memory_quota("groups", ".").limit));
    write_file("memory.max", "8589934592\n");
    assert_true(sf_memory_quota("groups", ".").limit == 0x1p33);
    const uint64_t parent = sf_memory_quota("groups", ".").group;
    write_file("sibling", "0::/b\n");
    assert_true(sf_memory_quota("sibling", ".").group == parent);
    write_file("a/memory.high", "4294967296\n");
    assert_true(sf_memory_quota("groups", ".").limit == 0x1p32);
    assert_true(sf_memory_quota("groups", ".").group != parent);
    write_file("memory/memory.limit_in_bytes", "1048576\n");
    assert_true(sf_memory_quota("groups", ".").limit == 0x1p20);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_version_2_takes_the_tightest_ancestor,
                                        enter_new_folder, remove_folder),
        cmocka_unit_test_setup_teardown(test_version_1_inside_a_container, enter_new_folder,
                                        remove_folder),
        cmocka_unit_test_setup_teardown(test_memory_limits_of_both_versions, enter_new_folder,
                                        remove_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
