#include "potential/committee.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "potential/weights/weights.h"

ls_member_prefix ls_prefix_of_member(size_t member) {
    ls_member_prefix prefix = {""};
    if (member > 0) snprintf(prefix.text, sizeof prefix.text, "member%zu.", member + 1);
    return prefix;
}

const char *ls_name_within_member(const char *name) {
    const char *dot = strchr(name, '.');
    return dot && ls_starts_with(name, "member") ? dot + 1 : name;
}

static ls_status rename_for(ls_weights *committee, size_t member, const char **name) {
    *name = ls_pool_format(&committee->pool, "%s%s", ls_prefix_of_member(member).text, *name);
    return *name ? LS_OK : LS_ERR_MEMORY;
}

/* They come first, while the counts are still those of the members before. */
static ls_status list_groups(ls_weights *all, const ls_weights *own) {
    LS_CHECK(LS_RESERVE(all->groups, all->capacity.groups, all->group_count + own->group_count));
    for (size_t g = 0; g < own->group_count; g++) {
        ls_weight_group group = own->groups[g];
        group.first_derived += all->derived_count;
        for (size_t k = 0; k < group.parameter_count; k++)
            group.parameters[k] += all->parameter_count;
        all->groups[all->group_count++] = group;
    }
    return LS_OK;
}

ls_status ls_committee_list_member(ls_weights *all, size_t member, const ls_weights *own) {
    LS_CHECK(list_groups(all, own));

    const size_t parameters = all->parameter_count + own->parameter_count;
    LS_CHECK(LS_RESERVE(all->parameters, all->capacity.parameters, parameters));
    LS_CHECK(LS_RESERVE(all->requests, all->capacity.requests, parameters));
    for (size_t k = 0; k < own->parameter_count; k++) {
        all->requests[all->parameter_count] = own->requests[k];
        all->parameters[all->parameter_count] = own->parameters[k];
        LS_CHECK(rename_for(all, member, &all->parameters[all->parameter_count++].name));
    }

    LS_CHECK(LS_RESERVE(all->constants, all->capacity.constants, all->constant_count + own->constant_count));
    for (size_t k = 0; k < own->constant_count; k++) {
        all->constants[all->constant_count] = own->constants[k];
        LS_CHECK(rename_for(all, member, &all->constants[all->constant_count++].name));
    }

    LS_CHECK(LS_RESERVE(all->derived, all->capacity.derived, all->derived_count + own->derived_count));
    for (size_t k = 0; k < own->derived_count; k++) {
        all->derived[all->derived_count] = own->derived[k];
        LS_CHECK(rename_for(all, member, &all->derived[all->derived_count++].name));
    }
    return LS_OK;
}
