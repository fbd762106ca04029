/** What the library needs of settings beyond the public header. */
#ifndef LEAT_BASE_SETTINGS_H
#define LEAT_BASE_SETTINGS_H

#include <leat/settings.h>

/** Steps through the `kafka.*` settings, giving keys without the prefix. `*cursor` starts at 0. */
bool leat__settings_next_kafka(const leat_settings *settings, size_t *cursor, const char **key,
                               const char **value);

/** Whether the comma-separated list under `key` holds `item`. */
bool leat__settings_has(const leat_settings *settings, const char *key, const char *item);

#endif
