/*
 * Any bytes, as a parameter file, give valid settings or an error that names the file.
 */
#include "runtime/param_table.h"

#include <stdlib.h>
#include <string.h>

static void check_message(const char *message)
{
    if (strncmp(message, "input:", strlen("input:")) != 0 || strchr(message, '\n'))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (size_t i = 0; i < param_count; i++)
        param_set(&param_table[i], param_table[i].default_value, "default");

    struct text file;
    enum status status = text_open_memory(&file, "input", data, size);
    if (status == STATUS_OK) {
        status = param_read_file(&file, "input", check_message);
        text_close(&file);
    }
    if (status != STATUS_OK)
        check_message(file.error);

    for (size_t i = 0; i < param_count; i++) {
        if (param_check(param_table[i].name, param_settings[i].value, file.error) != PARAM_VALID)
            abort();
    }
    return 0;
}
