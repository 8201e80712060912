/* A lone process and its environment. tests/mpi has the real ranks. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "engine/world/environment.h"
#include "engine/world/launcher.h"
#include "engine/world/transport/carrier.h"
#include "lockstep/world.h"
#include "support/check.h"

static size_t threads_chosen(void) {
    ls_world *world;
    assert_ok(ls_world_create(NULL, &world));
    const size_t threads = ls_world_threads(world);
    assert_int_equal(ls_world_size(world), 1);
    assert_false(ls_mpi_is_running());
    ls_world_destroy(world);
    return threads;
}

static void expect_refusal(const char *text) {
    ls_world *world;
    assert_fails(ls_world_create(NULL, &world), LS_ERR_INPUT, text);
    assert_null(world);
}

TEST(threads_follow_openmp_then_slurm_then_the_cores) {
    ls_seat seat;
    ls_seat_find(&seat);
    assert_in_range(threads_chosen(), 1, CPU_COUNT(&seat.cores));
    setenv("SLURM_CPUS_PER_TASK", "7", 1);
    assert_int_equal(threads_chosen(), 7);
    setenv("OMP_NUM_THREADS", "5,2", 1);
    assert_int_equal(threads_chosen(), 5);
    setenv("OMP_NUM_THREADS", "many", 1);
    expect_refusal("OMP_NUM_THREADS=many");
    setenv("OMP_NUM_THREADS", "1000000", 1);
    expect_refusal("the limit is");
}

TEST(ranks_divide_only_the_cores_that_they_share) {
    ls_seat seats[] = {{.host = "a"}, {.host = "a"}, {.host = "a"}, {.host = "b"}};
    for (size_t rank = 0; rank < LS_COUNT(seats); rank++)
        for (size_t core = 0; core < 4; core++)
            CPU_SET(rank == 2 ? core + 4 : core, &seats[rank].cores);
    assert_int_equal(ls_share_of_cores(seats, 4, 1, SIZE_MAX), 2);
    assert_int_equal(ls_share_of_cores(seats, 4, 2, SIZE_MAX), 4);
    assert_int_equal(ls_share_of_cores(seats, 4, 3, SIZE_MAX), 4);
    assert_int_equal(ls_share_of_cores(seats, 4, 2, 6), 2);
    assert_int_equal(ls_share_of_cores(seats, 4, 2, 1), 0);
}

TEST(a_batch_script_is_a_lone_process_but_a_step_is_not) {
    setenv("LS_BACKEND", "local", 1);
    setenv("SLURM_NTASKS", "8", 1);
    assert_true(threads_chosen() > 0);
    setenv("SLURM_STEP_NUM_TASKS", "8", 1);
    setenv("SLURM_PROCID", "3", 1);
    assert_int_equal(ls_launcher_rank(), 3);
    expect_refusal("Slurm announces 8 ranks (SLURM_STEP_NUM_TASKS), but only 1 joined");
    setenv("LS_BACKEND", "gloo", 1);
    expect_refusal("LS_BACKEND=gloo is unknown");
}

static ls_launch detected(void) {
    ls_launch launch;
    assert_ok(ls_launch_detect(NULL, &launch));
    return launch;
}

static void enter_first_of_four_tasks(const char *job_name, pid_t task) {
    char number[16];
    snprintf(number, sizeof number, "%d", (int)task);
    setenv("SLURM_TASK_PID", number, 1);
    setenv("SLURM_JOB_NAME", job_name, 1);
    setenv("SLURM_STEP_NUM_TASKS", "4", 1);
    setenv("SLURM_PROCID", "0", 1);
}

TEST(a_command_in_slurms_terminal_is_alone_but_a_launcher_started_there_counts) {
    int leash[2];
    const int keyboard = posix_openpt(O_RDWR | O_NOCTTY), input = dup(STDIN_FILENO);
    assert_true(pipe(leash) == 0 && keyboard >= 0 && unlockpt(keyboard) == 0);
    dup2(open(ptsname(keyboard), O_RDWR | O_NOCTTY), STDIN_FILENO);
    const pid_t shell = fork();
    if (shell == 0) _exit(close(leash[1]) + (int)read(leash[0], &(char){0}, 1));

    enter_first_of_four_tasks("lockstep", getpid()); /* srun --pty lockstep ... */
    assert_int_equal(detected().size, 4);
    dup2(input, STDIN_FILENO);

    enter_first_of_four_tasks("zsh", shell);
    setenv("PMIX_RANK", "0", 1); /* the step's own, as are the next */
    setenv("PMI_RANK", "0", 1);
    setenv("PMI_SIZE", "4", 1);
    assert_true(threads_chosen() > 0);
    setenv("MPI_LOCALNRANKS", "4", 1);
    assert_int_equal(detected().size, 4);

    close(leash[1]);
    waitpid(shell, NULL, 0);
}

TEST(an_interactive_jobs_name_excuses_only_a_command_under_its_first_task) {
    setenv("LS_BACKEND", "local", 1);
    const pid_t out_of_sight = INT32_MAX;
    enter_first_of_four_tasks("bash", out_of_sight);
    assert_true(threads_chosen() > 0);
    enter_first_of_four_tasks("interactive", out_of_sight);
    assert_true(threads_chosen() > 0);
    assert_int_equal(detected().size, 4); /* so others that do come are joined */
    setenv("SLURM_PROCID", "1", 1);
    expect_refusal("Slurm announces 4 ranks");

    enter_first_of_four_tasks("interactive", getpid()); /* salloc, and then srun lockstep ... */
    expect_refusal("Slurm announces 4 ranks");
    enter_first_of_four_tasks("training", out_of_sight);
    expect_refusal("Slurm announces 4 ranks");
}

TEST(a_launcher_that_gives_only_the_rank_leaves_the_size_to_mpi) {
    setenv("LS_BACKEND", "local", 1);
    setenv("PMIX_RANK", "0", 1);
    assert_true(detected().hides_size);
    setenv("OMPI_MCA_ess", "singleton", 1);
    assert_null(detected().cluster.name);
    unsetenv("OMPI_MCA_ess");

    setenv("PMIX_RANK", "1", 1);
    expect_refusal("a PMIx launcher announces at least 2 ranks (PMIX_RANK), but only 1 joined");
    setenv("PALS_RANKID", "5", 1);
    setenv("PALS_NODEID", "2", 1);
    assert_true(detected().hides_size && detected().rank == 5 && detected().node == 2);

    enter_first_of_four_tasks("outer", getpid());
    setenv("PRTE_LAUNCHED", "1", 1);
    assert_int_equal(ls_launcher_rank(), 1);
}

TEST(torchrun_is_refused_without_starting_mpi_unless_a_transport_is_given) {
    setenv("TORCHELASTIC_RUN_ID", "none", 1);
    setenv("WORLD_SIZE", "2", 1);
    setenv("RANK", "1", 1);
    assert_int_equal(ls_launcher_rank(), 1);
    expect_refusal("torchrun announces 2 ranks (WORLD_SIZE), but only 1 joined, and each would train alone; "
                   "torchrun does not start MPI, so launch with mpirun");
    assert_false(ls_mpi_is_running());
    const ls_transport alone = LS_TRANSPORT_DEFAULTS;
    ls_world *world;
    assert_ok(ls_world_create(&(ls_world_options){sizeof(ls_world_options), .transport = &alone}, &world));
    ls_world_destroy(world);
}

TEST(the_innermost_launcher_wins_and_a_users_before_all) {
    static const char *const inwards[][3] = {{"Slurm", "SLURM_STEP_NUM_TASKS", "SLURM_PROCID"},
                                             {"MPICH", "PMI_SIZE", "PMI_RANK"},
                                             {"Open MPI", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
                                             {"LSF", "JSM_NAMESPACE_SIZE", "JSM_NAMESPACE_RANK"}};
    ls_cluster own = {sizeof own, "LSF", NULL, inwards[3][1], inwards[3][2], NULL, "use jsrun --smpiargs"};

    setenv("WORLD_SIZE", "9", 1); /* without torchrun's marker */
    for (size_t i = 0; i < LS_COUNT(inwards); i++) {
        setenv(inwards[i][1], (char[]){(char)('4' + i), 0}, 1);
        setenv(inwards[i][2], (char[]){(char)('0' + i), 0}, 1);
        ls_launch launch;
        assert_ok(ls_launch_detect(&own, &launch));
        assert_non_null(strstr(launch.cluster.name, inwards[i][0]));
        assert_true(launch.size == 4 + i && launch.rank == i);
    }

    setenv("LS_BACKEND", "local", 1);
    const ls_world_options options = {sizeof options, .cluster = &own};
    ls_world *world;
    assert_fails(ls_world_create(&options, &world), LS_ERR_INPUT, "LSF announces 7 ranks");
    setenv(own.rank, "first", 1);
    assert_fails(ls_world_create(&options, &world), LS_ERR_INPUT, "JSM_NAMESPACE_RANK=first");
    own.rank = NULL;
    assert_fails(ls_world_create(&options, &world), LS_ERR_ARG, "needs a name, a world_size and a rank");
}

TEST(a_wrong_setting_for_shared_memory_is_refused) {
    setenv("LS_SHARED_MEMORY", "off", 1);
    expect_refusal("LS_SHARED_MEMORY=off");
}

static int empty_environment(void **state) {
    (void)state;
    return clearenv();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(threads_follow_openmp_then_slurm_then_the_cores, empty_environment),
        cmocka_unit_test(ranks_divide_only_the_cores_that_they_share),
        cmocka_unit_test_setup(a_batch_script_is_a_lone_process_but_a_step_is_not, empty_environment),
        cmocka_unit_test_setup(a_command_in_slurms_terminal_is_alone_but_a_launcher_started_there_counts,
                               empty_environment),
        cmocka_unit_test_setup(an_interactive_jobs_name_excuses_only_a_command_under_its_first_task,
                               empty_environment),
        cmocka_unit_test_setup(a_launcher_that_gives_only_the_rank_leaves_the_size_to_mpi, empty_environment),
        cmocka_unit_test_setup(torchrun_is_refused_without_starting_mpi_unless_a_transport_is_given,
                               empty_environment),
        cmocka_unit_test_setup(the_innermost_launcher_wins_and_a_users_before_all, empty_environment),
        cmocka_unit_test_setup(a_wrong_setting_for_shared_memory_is_refused, empty_environment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
