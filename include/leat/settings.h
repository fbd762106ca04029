/** Settings: checked keys with text values. docs/settings.md lists them.
 *  Errors are LEAT_ERR_SETTING; for an unknown key they suggest the nearest known one.
 *  Any number of threads may read settings that none is changing. */
#ifndef LEAT_SETTINGS_H
#define LEAT_SETTINGS_H

#include <leat/error.h>
#include <stddef.h>
#include <stdint.h>

LEAT_BEGIN

typedef struct leat_settings leat_settings;

/** All defaults. NULL if memory ran out. */
LEAT_API leat_settings *leat_settings_new(void);
LEAT_API void leat_settings_free(leat_settings *settings);

/** A setting of the application's or a plug-in's own. */
typedef struct leat_setting {
    size_t struct_size;
    const char *key;      /**< Required: lower-case words with dots between them. */
    const char *fallback; /**< NULL: unset unless given. */
    const char *help;
    /** Says why `value` will not do. NULL: any text will. */
    leat_error *(*check)(const char *value, void *user);
    void *user;
} leat_setting;
#define LEAT_SETTING(...) LEAT_OPTIONS(leat_setting, __VA_ARGS__)

LEAT_API LEAT_NODISCARD leat_error *leat_settings_define(leat_settings *settings,
                                                         const leat_setting *setting);

/** Checks and copies the value. The last one set counts, and NULL brings the default back. */
LEAT_API LEAT_NODISCARD leat_error *leat_settings_set(leat_settings *settings, const char *key,
                                                      const char *value);

/** Reads a Java properties file of at most 1 MiB. After an error, the lines before it stay set. */
LEAT_API LEAT_NODISCARD leat_error *leat_settings_read_file(leat_settings *settings,
                                                            const char *path);

/** Reads `--config FILE`, then `LEAT_*` variables, then `--set KEY=VALUE`. Those flags are taken
 *  out of `argv`, and the other arguments stay in order. */
LEAT_API LEAT_NODISCARD leat_error *leat_settings_read_arguments(leat_settings *settings, int *argc,
                                                                 char **argv);

/** The value or else the default, borrowed until the key is set again; NULL if there is neither. */
LEAT_API const char *leat_settings_get(const leat_settings *settings, const char *key);

/** The same as a number, with a size's unit (`256M`) resolved; 0 if it is unset or no number. */
LEAT_API int64_t leat_settings_get_int(const leat_settings *settings, const char *key);

/** Steps through every setting, the `kafka.*` ones that were given included. `*cursor` starts at 0.
 *  `*value` is NULL if it is unset, and "(hidden)" if it may be a secret. `*help` is never NULL. */
LEAT_API bool leat_settings_next(const leat_settings *settings, size_t *cursor, const char **key,
                                 const char **value, const char **help);

LEAT_END
#endif
