/** What the library needs of settings beyond the public header. */
#ifndef LEAT_BASE_SETTINGS_H
#define LEAT_BASE_SETTINGS_H

#include <leat/bytes.h>
#include <leat/settings.h>

/** Steps through the `kafka.*` settings, giving keys without the prefix. `*cursor` starts at 0. */
bool leat__settings_next_kafka(const leat_settings *settings, size_t *cursor, const char **key,
                               const char **value);

/** Whether the comma-separated list under `key` holds `item`. */
bool leat__settings_has(const leat_settings *settings, const char *key, const char *item);

/** NULL if memory ran out. */
leat_settings *leat__settings_copy(const leat_settings *settings);

/** leat_settings_read_file() for text that is in memory. `name` stands for the file in errors. */
leat_error *leat__settings_read_text(leat_settings *settings, leat_bytes text, const char *name);

/** Reads the `LEAT_*` variables of `variables`, a list like `environ`. */
leat_error *leat__settings_read_variables(leat_settings *settings, char *const *variables);

/** The known key that `key` was probably meant to be, or NULL. */
const char *leat__settings_nearest(const leat_settings *settings, const char *key);

/** Whether `key` can be set. */
bool leat__settings_knows(const leat_settings *settings, const char *key);

#endif
