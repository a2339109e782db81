/*
 * Shows the plan, for --display-map, --report-bindings and --dry-run.
 */
#pragma once

#include "tools/mpirun/plan.h"

/* A line for each rank on stdout: its host, its binding if that is decided here, its command. */
void display_map(const struct plan *plan);

/* A line for each rank on stderr. */
void display_bindings(const struct plan *plan);

/* One line on stdout, quoted for a shell. */
void display_command(const struct words *command);
