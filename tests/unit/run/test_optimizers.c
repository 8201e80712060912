/* From a config's optimizer, schedule and lockstep.freeze to the steps that the engine takes. */
#include <math.h>
#include <string.h>

#include "base/dtype.h"
#include "config/config.h"
#include "plan/read.h"
#include "potential/file/model_file.h"
#include "run/optimizers.h"
#include "support/check.h"

#define CASE FIXTURES "/nequip/l2_parity_mixed_pbc/"

static const char MUON[] =
    "+training_module.optimizer={_target_:nequip.train.MuonWithAuxAdam,param_groups:{"
    "_target_:nequip.model.MuonParamGroups,muon:{weight_decay:0.1},adam:{weight_decay:0.2}}}";

static ls_world *world;
static ls_tree tree;
static ls_plan *plan;
static ls_model *model, *start;
static ls_engine *engine;
static const ls_named_array *parameters, *first_values;
static size_t count;

static int release(__attribute__((unused)) void **state) {
    ls_engine_destroy(engine);
    ls_model_destroy(model);
    ls_model_destroy(start);
    ls_pool_release(&tree.pool);
    tree = (ls_tree){0};
    engine = NULL;
    model = start = NULL;
    return 0;
}

static ls_status read_plan(const char *optimizer, const char *override) {
    release(NULL);
    ls_node *raw, *resolved;
    assert_ok(ls_config_load(&tree, CASE "config.yaml", &raw));
    assert_ok(ls_config_override(&tree, raw, "~training_module.optimizer"));
    assert_ok(ls_config_override(&tree, raw, optimizer));
    assert_ok(ls_config_override(&tree, raw, override));
    assert_ok(ls_config_resolve(&tree, raw, (ls_late_values){0}, &resolved));
    return ls_plan_read(&tree.pool, resolved, (ls_model_opener){0}, &plan);
}

static ls_status prepare(const char *override) {
    assert_ok(read_plan(MUON, override));
    assert_ok(ls_model_create_from(&plan->model, CASE "weights.safetensors", &model));
    assert_ok(ls_model_create_from(&plan->model, CASE "weights.safetensors", &start));
    assert_ok(ls_engine_create(world, &plan->engine, &engine));
    first_values = ls_model_parameters(start, &count);
    parameters = ls_model_parameters(model, &count);
    for (const ls_named_array *p = parameters; p < parameters + count; p++)
        assert_ok(ls_engine_declare_parameter(engine, p->name, p->dtype, p->rank, p->shape, p->values, NULL));
    return ls_assign_parameters(plan, model, engine);
}

/* The gradients are those of make_muon.py. */
static void take_steps(void) {
    assert_ok(ls_engine_start(engine));
    for (size_t step = 0; step < 3; step++) {
        assert_ok(ls_engine_begin_step(engine));
        for (size_t p = 0; p < count; p++) {
            if ((p + step) % 4 == 3) continue;
            void *gradient = ls_pool_alloc(&tree.pool, parameters[p].count, sizeof(double));
            for (size_t i = 0; i < parameters[p].count; i++)
                ls_real_set(parameters[p].dtype, gradient, i,
                            ((double)((i * i * (step + 3) + 7919 * (i + p)) % 1009) - 504) / 1024);
            assert_ok(ls_engine_add_gradient(engine, 0, p, gradient));
        }
        assert_ok(ls_engine_reduce(engine, LS_OK));
        assert_ok(ls_engine_update(engine));
    }
}

static double move(size_t p, size_t i) {
    return ls_real_get(parameters[p].dtype, parameters[p].values, i) -
           ls_real_get(parameters[p].dtype, first_values[p].values, i);
}

/* bfloat16 hides the order of a product's sum unless a rounding flips, and then later rounds spread that unit
 * in the last place, 2^-8, over a matrix. So a matrix either agrees to the fixture's precision or to about
 * 1%; a wrong shape, group or coefficient is off by tens of percent. */
TEST(muon_moves_a_model_as_nequip_does) {
    ls_safetensors *moves;
    assert_ok(ls_safetensors_read(FIXTURES "/nequip/muon.safetensors", &moves));
    const char *const precisions[] = {"training_module.model.model_dtype=float64",
                                      "training_module.model.model_dtype=float32"};

    for (size_t k = 0; k < LS_COUNT(precisions); k++) {
        assert_ok(prepare(precisions[k]));
        take_steps();

        size_t exact = 0;
        for (size_t p = 0; p < count; p++) {
            const float *expected = stored(moves, "%s", parameters[p].name)->values;
            double errors = 0, squares = 0;
            for (size_t i = 0; i < parameters[p].count; i++) {
                errors += pow(move(p, i) - expected[i], 2);
                squares += pow(expected[i], 2);
            }
            assert_near(sqrt(errors / squares), 0, 0.02);
            exact += sqrt(errors / squares) < 1e-7;
        }
        if (parameters[0].dtype == LS_F64) assert_true(exact >= count * 3 / 4);
    }
    ls_safetensors_destroy(moves);
}

TEST(patterns_freeze_modules_and_parameters) {
    assert_ok(
        prepare("+lockstep.freeze=[layer0_convnet,'*.sc.weight',model.func.type_embed.embed_module.weight]"));
    take_steps();
    for (size_t p = 0; p < count; p++) {
        const char *name = parameters[p].name;
        const bool frozen = strstr(name, "layer0") || strstr(name, ".sc.") || strstr(name, "type_embed");
        double moved = 0;
        for (size_t i = 0; i < parameters[p].count; i++)
            moved += fabs(move(p, i));
        assert_int_equal(moved == 0, frozen);
    }
    assert_fails(prepare("+lockstep.freeze=[layer0_convnet,layer0]"), LS_ERR_INPUT,
                 "lockstep.freeze.1: 'layer0' matches no parameter; the model has:\n  type_embed.");
    assert_fails(prepare("+lockstep.freeze='*'"), LS_ERR_INPUT, "leaves no parameter to train");
}

#define CLASS "_target_:torch.optim.lr_scheduler."
#define SCHEDULER(keys) "+training_module.lr_scheduler.scheduler={" CLASS keys "}"

TEST(the_keys_of_schedules_mean_what_they_do_to_torch) {
    const char *const cases[][2] = {
        {"cosine", SCHEDULER("CosineAnnealingLR,T_max:20,eta_min:0.001,last_epoch:-1")},
        {"restarts_growing", SCHEDULER("CosineAnnealingWarmRestarts,T_0:4,T_mult:2,eta_min:0.001")},
        {"linear", SCHEDULER("LinearLR,start_factor:0.1,end_factor:0.8,total_iters:12")},
        {"step", SCHEDULER("StepLR,step_size:7,gamma:0.5")},
        {"multistep", SCHEDULER("MultiStepLR,milestones:[5,12,12,25],gamma:0.3")},
        {"onecycle_three_phase",
         SCHEDULER("OneCycleLR,max_lr:0.1,total_steps:30,anneal_strategy:linear,three_phase:true")},
        {"sequential",
         SCHEDULER("SequentialLR,milestones:[5,18],schedulers:[{" CLASS "LinearLR,start_factor:0.01},{" CLASS
                   "CosineAnnealingLR,T_max:15,eta_min:0.001},{" CLASS "ExponentialLR,gamma:0.8}]")}};
    ls_safetensors *fixture;
    assert_ok(ls_safetensors_read(FIXTURES "/torch/schedules.safetensors", &fixture));
    for (size_t c = 0; c < LS_COUNT(cases); c++) {
        assert_ok(read_plan("+training_module.optimizer={_target_:torch.optim.SGD,lr:0.1}", cases[c][1]));
        assert_ok(ls_engine_create(world, &plan->engine, &engine));
        ls_schedule *schedule;
        assert_ok(ls_schedule_create(engine, 0, plan->schedule.options, &schedule));
        const ls_named_array *rates = stored(fixture, "%s/lr", cases[c][0]);
        for (size_t k = 0; k < rates->count; k++) {
            assert_near(ls_engine_learning_rate(engine, 0), ((const double *)rates->values)[k], 1e-13);
            assert_ok(ls_schedule_step(schedule, 0));
        }
        ls_schedule_destroy(schedule);
    }
    ls_safetensors_destroy(fixture);

    assert_ok(read_plan(MUON, SCHEDULER("OneCycleLR,max_lr:[0.5,0.25],epochs:3,steps_per_epoch:4")));
    assert_true(plan->schedule.options[1].max_learning_rate == 0.25 &&
                plan->schedule.options[1].period == 12);
}

TEST(schedules_that_cannot_run_are_refused) {
    const char *const cases[][2] = {
        {"the key 'T_max' is missing", SCHEDULER("CosineAnnealingLR")},
        {"the key 'monitor' is missing", SCHEDULER("ReduceLROnPlateau")},
        {"it needs total_steps", SCHEDULER("OneCycleLR,max_lr:0.1,epochs:3")},
        {"only -1 is", SCHEDULER("ConstantLR,last_epoch:4")},
        {"milestones: expected 0", SCHEDULER("SequentialLR,milestones:[5],schedulers:[{" CLASS "LinearLR}]")},
        {"cannot be a part",
         SCHEDULER("SequentialLR,milestones:[],schedulers:[{" CLASS "ReduceLROnPlateau}]")}};
    for (size_t c = 0; c < LS_COUNT(cases); c++)
        assert_fails(read_plan(MUON, cases[c][1]), LS_ERR_INPUT, cases[c][0]);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(muon_moves_a_model_as_nequip_does),
                                       cmocka_unit_test(patterns_freeze_modules_and_parameters),
                                       cmocka_unit_test(the_keys_of_schedules_mean_what_they_do_to_torch),
                                       cmocka_unit_test(schedules_that_cannot_run_are_refused)};
    assert_ok(ls_world_create(NULL, &world));
    const int failures = cmocka_run_group_tests(tests, NULL, release);
    ls_world_destroy(world);
    return failures;
}
