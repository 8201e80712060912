/* lockstep strategies */
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "cli/commands/commands.h"
#include "lockstep/strategy.h"

ls_status ls_command_strategies(const ls_arguments *arguments) {
    (void)arguments;
    size_t width = 0;
    for (size_t i = 0; ls_strategy_name(i); i++)
        width = ls_max_size(width, strlen(ls_strategy_name(i)));

    for (size_t i = 0; ls_strategy_name(i); i++) {
        ls_strategy_options strategy = LS_STRATEGY_DEFAULTS;
        LS_CHECK(ls_strategy_find(ls_strategy_name(i), &strategy));
        printf("%-*s  %s\n", (int)width, strategy.name, strategy.description);
    }

    printf("\nAll give the same weights. Choose with --strategy or trainer.strategy.\n"
           "The pipeline is for layered models in C, and not for potentials.\n");
    return LS_OK;
}
