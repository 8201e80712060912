/* Copies of what /proc and /sys show under each kind of control group. */
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/quota.h"
#include "support/check.h"

/* `files` has names below /sys/fs/cgroup and their texts in turn, and then NULL. */
static const char *machine_with(const char *groups, const char *const *files) {
    static int machines;
    char root[32], name[256];
    snprintf(root, sizeof root, "machine%d", machines++);

    for (int i = -2; i < 0 || files[i]; i += 2) {
        snprintf(name, sizeof name, i < 0 ? "%s/proc/self/%s" : "%s/sys/fs/cgroup/%s", root,
                 i < 0 ? "cgroup" : files[i]);
        char *slash = strrchr(name, '/');
        *slash = '\0';
        assert_ok(ls_make_folders(scratch_path(name)));
        *slash = '/';
        scratch_file(name, i < 0 ? groups : files[i + 1]);
    }
    return scratch_path(root);
}

#define QUOTA(groups, ...) ls_quota_in_cores(machine_with(groups, (const char *[]){__VA_ARGS__, NULL}))
#define MEMORY(groups, ...) ls_memory_left(machine_with(groups, (const char *[]){__VA_ARGS__, NULL}))
#define MEMINFO "../../../proc/meminfo"

TEST(version_2_gives_the_tightest_quota_on_the_way_up) {
    assert_int_equal(QUOTA("0::/\n", "cpu.max", "150000 100000\n"), 2);
    assert_int_equal(QUOTA("0::/pod/job/step\n", "pod/cpu.max", "300000 100000\n", "pod/job/cpu.max",
                           "800000 100000\n", "pod/job/step/cpu.max", "max 100000\n", "other/cpu.max",
                           "1000 100000\n"),
                     3);
    assert_int_equal(QUOTA("0::/a:b\n", "cpu.max", "400000 100000\n", "a:b/cpu.max", "5000 10000\n"), 1);
}

TEST(version_1_goes_by_the_cpu_controllers_group) {
    assert_int_equal(QUOTA("5:cpuset:/other\n4:cpuacct,cpu:/job/step\n0::/\n", "cpu/job/cpu.cfs_quota_us",
                           "250000\n", "cpu/job/cpu.cfs_period_us", "100000\n",
                           "cpu/job/step/cpu.cfs_quota_us", "-1\n", "cpu/job/step/cpu.cfs_period_us",
                           "100000\n", "cpu/other/cpu.cfs_quota_us", "1000\n", "cpu/other/cpu.cfs_period_us",
                           "100000\n"),
                     3);
}

TEST(a_container_may_see_only_its_own_part_of_the_tree) {
    assert_int_equal(QUOTA("2:cpu,cpuacct:/docker/f00\n", "cpu/cpu.cfs_quota_us", "200000\n",
                           "cpu/cpu.cfs_period_us", "100000\n"),
                     2);
    assert_int_equal(
        QUOTA("0::/docker/f00/job\n", "cpu.max", "600000 100000\n", "job/cpu.max", "400000 100000\n"), 4);
}

TEST(no_quota_is_no_limit) {
    assert_int_equal(QUOTA("0::/\n", "cpu.max", "max 100000\n"), SIZE_MAX);
    assert_int_equal(QUOTA("1:cpu:/\n", "cpu/cpu.cfs_quota_us", "-1\n", "cpu/cpu.cfs_period_us", "100000\n"),
                     SIZE_MAX);
    assert_int_equal(QUOTA("nonsense\n0:\n", "cpu.max", ""), SIZE_MAX);
    assert_int_equal(ls_quota_in_cores(scratch_path("nowhere")), SIZE_MAX);
}

TEST(memory_is_the_least_that_any_group_has_left_beside_its_cached_files) {
    assert_int_equal(MEMORY("0::/job/step\n", "job/memory.max", "9000\n", "job/memory.stat",
                            "anon 5000\nfile 3500\nanon_thp 77\nshmem 1000\n", "job/step/memory.max",
                            "8000\n", "job/step/memory.stat", "anon 100\n", "memory.max", "max\n"),
                     3000);
    assert_int_equal(MEMORY("4:memory:/job\n3:cpu:/\n", "memory/job/memory.limit_in_bytes", "9000\n",
                            "memory/job/memory.stat",
                            "rss 1\ntotal_cache 4000\ntotal_rss_huge 5\ntotal_rss 2000\n",
                            "memory/memory.limit_in_bytes", "9223372036854771712\n"),
                     7000);
    assert_int_equal(MEMORY("0::/\n", "memory.max", "9000\n", "memory.stat", "anon 9001\n"), 0);
}

TEST(memory_is_no_more_than_the_machine_has_available) {
    const char *meminfo = "MemTotal:  90 kB\nMemFree:  1 kB\nMemAvailable:  7 kB\nSwapFree:  2 kB\n";
    assert_int_equal(MEMORY("0::/\n", "memory.max", "max\n", MEMINFO, meminfo), 9 * 1024);
    assert_int_equal(MEMORY("0::/\n", "memory.max", "5000\n", MEMINFO, meminfo), 5000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_2_gives_the_tightest_quota_on_the_way_up),
        cmocka_unit_test(version_1_goes_by_the_cpu_controllers_group),
        cmocka_unit_test(a_container_may_see_only_its_own_part_of_the_tree),
        cmocka_unit_test(no_quota_is_no_limit),
        cmocka_unit_test(memory_is_the_least_that_any_group_has_left_beside_its_cached_files),
        cmocka_unit_test(memory_is_no_more_than_the_machine_has_available),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
