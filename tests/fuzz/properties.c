/* Any bytes as a file of settings must be read, or refused with one line of text that names the
 * file. Whatever was stored must pass its check again. */
#include <stdlib.h>

#include "base/settings.h"
#include "base/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool is_clear(const leat_error *error)
{
    const char *message = leat_error_message(error);
    return leat_error_get_code(error) == LEAT_ERR_SETTING && leat__starts_with(message, "input") &&
           !strpbrk(message, "\r\n") && leat__utf8_prefix(leat_text(message)) == strlen(message);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    leat_settings *settings = leat_settings_new();
    leat_error *error = leat__settings_read_text(settings, (leat_bytes){data, size}, "input");
    if (error && !is_clear(error)) abort();
    leat_error_free(error);

    const char *key;
    for (size_t cursor = 0; leat_settings_next(settings, &cursor, &key, NULL, NULL);) {
        const char *value = leat_settings_get(settings, key);
        /* A folder may have grown past its limit when its "~" was resolved. */
        if (strcmp(key, "state.dir") != 0 && leat_settings_set(settings, key, value)) abort();
    }
    leat_settings_free(settings);
    return 0;
}
