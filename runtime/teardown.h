/*
 * The teardown stack. Each part pushes its step as it starts; MPI_Finalize, or an MPI_Init that
 * fails, pops them all. So nothing closes before its users.
 */
#pragma once

void runtime_teardown_push(const char *name, void (*step)(void));
void runtime_teardown_run(void);
