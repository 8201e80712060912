#include "run/devices.h"

#include <stdio.h>

#include "base/log.h"

/* A strategy that sums each node first is meant for one rank a node. */
static bool takes_whole_node(const ls_engine_options *engine) {
    if (engine->strategy_options) return engine->strategy_options->node_first;
    ls_strategy_options strategy = LS_STRATEGY_DEFAULTS;
    return engine->strategy && ls_strategy_find(engine->strategy, &strategy) == LS_OK && strategy.node_first;
}

/* Collective. Finds this rank's place among those of its node that see the same devices. */
static ls_status find_seat(ls_world *world, ls_device_wish wish, const ls_plan *plan, ls_device_seat *seat) {
    *seat = (ls_device_seat){.timeout = ls_world_timeout(world)};
    if (plan) {
        seat->wanted = takes_whole_node(&plan->engine) ? LS_MOST_DEVICES : plan->hardware.devices;
        seat->listed = plan->hardware.listed_devices;
    }

    struct {
        uint64_t node, view;
    } mine = {ls_world_node_rank(world), ls_device_view(wish)}, *all = NULL;
    ls_status status = LS_OK;
    LS_TRY(ls_world_agree(world, LS_ALLOC(all, ls_world_size(world))));
    LS_TRY(ls_world_all_gather(world, &mine, sizeof mine, all));

    for (size_t rank = 0; rank < ls_world_size(world); rank++) {
        if (all[rank].node != mine.node || all[rank].view != mine.view) continue;
        seat->sharers++;
        seat->place += rank < ls_world_rank(world);
    }
done:
    free(all);
    return status;
}

static ls_rank_devices summarise(const ls_devices *devices) {
    ls_rank_devices mine = {.title = "cpu"};
    memcpy(mine.notice, devices->notice, sizeof mine.notice);

    for (size_t i = devices->count; i-- > 0;) {
        const ls_device_info *info = ls_device_get_info(devices->list[i]);
        mine.driver = info->driver;
        mine.numbers |= (uint64_t)1 << info->index;
        snprintf(mine.title, sizeof mine.title, "%s", info->title);
    }
    return mine;
}

/* Only the first rank prints, so it speaks for the others. Returns whether any rank had a notice. */
static bool pass_notices_on(const ls_world *world, const ls_rank_devices *ranks) {
    const size_t size = ls_world_size(world);
    size_t first = 0, count = 0;
    for (size_t rank = size; rank-- > 0;)
        if (*ranks[rank].notice) first = rank, count++;

    if (count == size)
        ls_log(LS_LOG_NOTICE, "%s", ranks[first].notice);
    else if (count)
        ls_log(LS_LOG_NOTICE, "%zu of the %zu ranks passed over a GPU. Rank %zu is %s", count, size, first,
               ranks[first].notice);
    return count > 0;
}

static bool has_any_device(const ls_world *world, const ls_rank_devices *ranks) {
    for (size_t rank = 0; rank < ls_world_size(world); rank++)
        if (ranks[rank].numbers) return true;
    return false;
}

ls_status ls_take_devices(ls_world *world, const char *flag, const ls_plan *plan, ls_job_devices *devices) {
    *devices = (ls_job_devices){0};
    ls_device_wish wish = {.kind = plan && plan->hardware.keeps_to_cpu ? LS_WISH_CPU : LS_WISH_AUTO};
    ls_status status = ls_device_wish_read(flag, &wish);
    if (status == LS_OK) status = LS_ALLOC(devices->ranks, ls_world_size(world));
    LS_CHECK(ls_world_agree(world, status));

    ls_device_seat seat;
    LS_CHECK(find_seat(world, wish, plan, &seat));
    LS_CHECK(ls_world_agree(world, ls_devices_open(wish, &seat, &devices->mine)));

    const ls_rank_devices mine = summarise(&devices->mine);
    LS_CHECK(ls_world_all_gather(world, &mine, sizeof mine, devices->ranks));
    if (!pass_notices_on(world, devices->ranks) && plan && plan->hardware.expects_gpu &&
        wish.kind == LS_WISH_AUTO && !has_any_device(world, devices->ranks))
        ls_log(LS_LOG_NOTICE, "trainer.accelerator: no GPU was found, so the run uses the CPU");
    return LS_OK;
}

void ls_release_devices(ls_job_devices *devices) {
    ls_devices_close(&devices->mine);
    free(devices->ranks);
    devices->ranks = NULL;
}

void ls_describe_devices(const ls_world *world, const ls_job_devices *devices, ls_text *text) {
    const size_t size = ls_world_size(world);
    const ls_rank_devices *first = devices->ranks;
    size_t on_devices = 0;
    for (size_t rank = size; rank-- > 0;)
        if (devices->ranks[rank].numbers) first = &devices->ranks[rank], on_devices++;

    ls_text_printf(text, "%s", first->title);
    const int count = __builtin_popcountll(first->numbers);
    if (count > 1) ls_text_printf(text, " and %d more", count - 1);
    if (on_devices && size > 1)
        ls_text_printf(text, " on rank %td; devices on %zu of the %zu ranks", first - devices->ranks,
                       on_devices, size);
}
