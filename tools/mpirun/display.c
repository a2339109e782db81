#include "tools/mpirun/display.h"

#include "tools/mpirun/report.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define BINDING_TEXT_SIZE 512

static bool needs_quotes(const char *word)
{
    for (const char *c = word; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr("%+,-./:=@_", *c))
            return true;
    return word[0] == '\0';
}

static void print_quoted(const char *word)
{
    putchar('\'');
    for (; *word; word++) {
        if (*word == '\'')
            fputs("'\\''", stdout);
        else
            putchar(*word);
    }
    putchar('\'');
}

void display_command(const struct words *command)
{
    for (size_t i = 0; i < command->count; i++) {
        if (needs_quotes(command->items[i]))
            print_quoted(command->items[i]);
        else
            fputs(command->items[i], stdout);
        putchar(i + 1 < command->count ? ' ' : '\n');
    }
}

void display_map(const struct plan *plan)
{
    for (int rank = 0; rank < plan->mapping.size; rank++) {
        const struct program *program = plan_program(plan, rank);
        printf("rank %d on %s", rank, plan->mapping.ranks[rank].host);
        if (plan->binding.size > 0) {
            char binding[BINDING_TEXT_SIZE];
            binding_describe(&plan->binding, rank, binding, sizeof binding);
            printf(", %s", binding);
        }
        if (program->directory)
            printf(", in %s", program->directory);
        fputs(": ", stdout);
        display_command(&program->command);
    }
    fflush(stdout);
}

void display_bindings(const struct plan *plan)
{
    for (int rank = 0; rank < plan->mapping.size; rank++) {
        char binding[BINDING_TEXT_SIZE];
        binding_describe(&plan->binding, rank, binding, sizeof binding);
        report("rank %d on %s is %s", rank, host_local_name(), binding);
    }
}
