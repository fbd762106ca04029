/* Settings are a short list, searched in order: the built-in keys, then the application's own and
 * the kafka.* ones as they came. A value is checked before it is stored, so readers cannot fail.
 * Values are on the heap, since they get replaced; all other text lives in the arena. */
#include "base/settings.h"

#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"
#include "base/kafka_token.h"
#include "base/machine.h"
#include "base/options.h"
#include "base/setting_rules.h"
#include "base/text.h"

#define MOST_SETTINGS 1000
#define LEAST_DEFAULT_MEMORY_MIB 64
#define MOST_DEFAULT_MEMORY_MIB 4096

typedef struct entry {
    struct entry *next;
    leat_setting setting;
    const leat__setting_rule *rule; /* NULL unless it is built in. */
    char *value;
} entry;

struct leat_settings {
    leat_arena arena;
    entry *first;
    size_t count;
    const char *home; /* NULL if the user has none. */
    leat_kafka_token_source *token_source;
    void *token_user;
};

static bool is_kafka(const char *key)
{
    return leat__starts_with(key, LEAT__KAFKA_PREFIX);
}

/* Words of small letters, digits, '_' and '-', with single dots between. */
static bool is_well_formed(const char *key)
{
    size_t size = strspn(key, LEAT__KEY_CHARACTERS);
    return size && !key[size] && size <= LEAT__LONGEST_KEY && key[0] != '.' &&
           key[size - 1] != '.' && !strstr(key, "..");
}

static entry *find(const leat_settings *settings, const char *key)
{
    for (entry *item = settings && key ? settings->first : NULL; item; item = item->next)
        if (strcmp(item->setting.key, key) == 0) return item;
    return NULL;
}

static const char *value_of(const entry *item)
{
    return item->value ? item->value : item->setting.fallback;
}

/* The strings of `setting` must last as long as `settings`. */
static leat_error *add(leat_settings *settings, leat_setting setting,
                       const leat__setting_rule *rule)
{
    if (settings->count == MOST_SETTINGS)
        return leat_error_new(LEAT_ERR_SETTING, "there are over %d settings", MOST_SETTINGS);
    entry *item = leat__arena_array(&settings->arena, 1, sizeof *item);
    if (!item || !setting.key) return leat_error_no_memory();
    item->setting = setting;
    item->rule = rule;

    entry **link = &settings->first;
    while (*link)
        link = &(*link)->next;
    *link = item;
    settings->count++;
    return NULL;
}

static const char *find_home(leat_arena *arena)
{
    const char *home = getenv("HOME");
    if (home && *home) return leat__arena_string(arena, home);
    char space[4096];
    struct passwd user, *found = NULL;
    getpwuid_r(geteuid(), &user, space, sizeof space, &found);
    return found && *found->pw_dir ? leat__arena_string(arena, found->pw_dir) : NULL;
}

static const char *default_state_dir(leat_settings *settings)
{
    /* The XDG specification says to ignore a relative path. */
    const char *base = getenv("XDG_STATE_HOME");
    if (base && *base == '/') return leat_arena_printf(&settings->arena, "%s/leat", base).data;
    base = settings->home ? settings->home : ".";
    return leat_arena_printf(&settings->arena, "%s/.local/state/leat", base).data;
}

static int64_t clamp(int64_t value, int64_t least, int64_t most)
{
    return value < least ? least : value > most ? most : value;
}

static const char *default_of(leat_settings *settings, const leat__setting_rule *rule,
                              leat__machine machine)
{
    if (strcmp(rule->key, "state.dir") == 0) return default_state_dir(settings);
    if (strcmp(rule->key, "threads") == 0) {
        int64_t threads = clamp(machine.cores, 1, LEAT__MOST_THREADS);
        return leat_arena_printf(&settings->arena, "%" PRId64, threads).data;
    }
    if (strcmp(rule->key, "memory.bytes") == 0) {
        int64_t mib = clamp(machine.memory_bytes / 4 >> 20, LEAST_DEFAULT_MEMORY_MIB,
                            MOST_DEFAULT_MEMORY_MIB);
        return leat_arena_printf(&settings->arena, "%" PRId64 "M", mib).data;
    }
    if (strcmp(rule->key, "callback.memory.bytes") == 0) {
        int64_t mib = clamp(machine.memory_bytes / 2 >> 20, LEAST_DEFAULT_MEMORY_MIB, 1 << 20);
        return leat_arena_printf(&settings->arena, "%" PRId64 "M", mib).data;
    }
    return rule->fallback;
}

leat_settings *leat_settings_new(void)
{
    leat_settings *settings = calloc(1, sizeof *settings);
    if (!settings) return NULL;
    settings->home = find_home(&settings->arena);

    leat__machine machine = leat__machine_available();
    for (const leat__setting_rule *rule = leat__setting_rules; rule->key; rule++) {
        leat_setting setting = {
            .key = rule->key, .fallback = default_of(settings, rule, machine), .help = rule->help};
        /* Only the arena can fail here, and it remembers. */
        leat_error_free(add(settings, setting, rule));
    }
    if (!settings->arena.failed) return settings;
    leat_settings_free(settings);
    return NULL;
}

void leat_settings_free(leat_settings *settings)
{
    if (!settings) return;
    for (entry *item = settings->first; item; item = item->next)
        free(item->value);
    leat__arena_release(&settings->arena);
    free(settings);
}

leat_settings *leat__settings_copy(const leat_settings *settings)
{
    leat_settings *copy = calloc(1, sizeof *copy);
    if (!copy) return NULL;
    leat_kafka_set_token_source(copy, settings->token_source, settings->token_user);
    leat_arena *arena = &copy->arena;
    for (const entry *item = settings->first; item; item = item->next) {
        leat_setting setting = {.key = leat__arena_string(arena, item->setting.key),
                                .fallback = leat__arena_string(arena, value_of(item)),
                                .help = leat__arena_string(arena, item->setting.help)};
        leat_error_free(add(copy, setting, item->rule));
    }
    if (!arena->failed) return copy;
    leat_settings_free(copy);
    return NULL;
}

void leat_kafka_set_token_source(leat_settings *settings, leat_kafka_token_source *source,
                                 void *user)
{
    if (!settings) return;
    settings->token_source = source;
    settings->token_user = user;
}

leat_kafka_token_source *leat__settings_token_source(const leat_settings *settings, void **user)
{
    *user = settings ? settings->token_user : NULL;
    return settings ? settings->token_source : NULL;
}

static leat_error *check(const leat_setting *setting, const leat__setting_rule *rule,
                         const char *value)
{
    leat_error *error = NULL;
    if (value && rule) error = leat__setting_check(rule, value);
    if (value && setting->check) error = setting->check(value, setting->user);
    return leat_error_wrap(leat__error_recode(error, LEAT_ERR_SETTING), "%s", setting->key);
}

/* A new built-in setting goes below one of these, so that it cannot meet an application's. */
#define RESERVED_WORDS "archive, changelog, http, kafka, lake, node, restore, snapshot, state"

static bool is_reserved(const char *key)
{
    return leat__list_has(RESERVED_WORDS, (leat_bytes){key, strcspn(key, ".")});
}

leat_error *leat_settings_define(leat_settings *settings, const leat_setting *given)
{
    leat_setting setting;
    if (!settings) return leat_error_no_memory();
    leat_error *error = LEAT__OPTIONS_READ(leat_setting, &setting, given);
    if (error) return error;

    const char *key = setting.key ? setting.key : "";
    if (!is_well_formed(key) || is_reserved(key))
        return leat_error_fix(
            leat_error_new(LEAT_ERR_SETTING, "cannot define a setting '%s'", key),
            "use lower-case words with dots between them, the first none of " RESERVED_WORDS);
    if (find(settings, key))
        return leat_error_fix(leat_error_new(LEAT_ERR_SETTING, "the setting '%s' exists", key),
                              "give yours another key");
    if ((error = check(&setting, NULL, setting.fallback)))
        return leat_error_wrap(error, "a default is wrong");

    settings->arena.failed = false;
    setting.key = leat__arena_string(&settings->arena, key);
    setting.fallback = leat__arena_string(&settings->arena, setting.fallback);
    setting.help = leat__arena_string(&settings->arena, setting.help ? setting.help : "");
    return settings->arena.failed ? leat_error_no_memory() : add(settings, setting, NULL);
}

bool leat__settings_knows(const leat_settings *settings, const char *key)
{
    return find(settings, key) || (is_kafka(key) && is_well_formed(key));
}

/* The value as it is kept: a choice in lower case, and a folder with its "~" resolved, since no
 * shell does that inside a file or after "KEY=". */
static char *normal_copy(const leat_settings *settings, const entry *item, const char *value)
{
    if (settings->home && strcmp(item->setting.key, "state.dir") == 0 &&
        (strcmp(value, "~") == 0 || leat__starts_with(value, "~/"))) {
        leat_buf path = {0};
        leat_buf_printf(&path, "%s%s", settings->home, value + 1);
        if (path.failed) leat_buf_free(&path);
        return path.data;
    }
    size_t size = strlen(value) + 1;
    char *copy = malloc(size);
    if (!copy) return NULL;
    memcpy(copy, value, size);
    for (char *at = copy; item->rule && item->rule->choices && *at; at++)
        *at = leat__to_lower(*at);
    return copy;
}

leat_error *leat_settings_set(leat_settings *settings, const char *key, const char *value)
{
    leat_error *error = NULL;
    if (!settings) return leat_error_no_memory();
    if (!key) key = "";
    if (!leat__settings_knows(settings, key)) return leat__settings_unknown(settings, key, false);
    if (!find(settings, key)) {
        leat_setting setting = {.key = leat__arena_string(&settings->arena, key),
                                .help = "Passed to librdkafka"};
        if ((error = add(settings, setting, NULL))) return error;
    }

    entry *item = find(settings, key);
    if ((error = check(&item->setting, item->rule, value))) return error;
    /* The built-in keys that may be empty take that as "unset". */
    if (value && !*value && item->rule) value = NULL;
    char *copy = value ? normal_copy(settings, item, value) : NULL;
    if (value && !copy) return leat_error_no_memory();
    free(item->value);
    item->value = copy;
    return NULL;
}

const char *leat_settings_get(const leat_settings *settings, const char *key)
{
    const entry *item = find(settings, key);
    return item ? value_of(item) : NULL;
}

int64_t leat_settings_get_int(const leat_settings *settings, const char *key)
{
    int64_t number;
    const char *value = leat_settings_get(settings, key);
    return value && leat__setting_number(value, &number) ? number : 0;
}

bool leat__settings_has(const leat_settings *settings, const char *key, const char *item)
{
    const char *list = leat_settings_get(settings, key);
    return list && leat__list_has(list, leat_text(item));
}

/* Skips the kafka.* keys that were unset again. */
static const entry *next_entry(const leat_settings *settings, size_t *cursor)
{
    size_t index = 0;
    for (const entry *item = settings ? settings->first : NULL; item; item = item->next) {
        if (index++ < *cursor || (!item->value && is_kafka(item->setting.key))) continue;
        *cursor = index;
        return item;
    }
    return NULL;
}

bool leat__settings_next_kafka(const leat_settings *settings, size_t *cursor, const char **key,
                               const char **value)
{
    for (const entry *item; (item = next_entry(settings, cursor));) {
        if (!is_kafka(item->setting.key)) continue;
        *key = item->setting.key + strlen(LEAT__KAFKA_PREFIX);
        *value = item->value;
        return true;
    }
    return false;
}

static bool may_be_secret(const char *key, const char *value)
{
    static const char *const marks[] = {"pass", "pwd",  "secret", "token",     "credential", "key",
                                        "jaas", "auth", "pem",    "assertion", "username"};
    bool names_file = (leat__starts_with(key, "http.") || leat__starts_with(key, "oauth.")) &&
                      strcmp(strrchr(key, '.'), ".file") == 0;
    for (size_t i = 0; !names_file && i < sizeof marks / sizeof *marks; i++)
        if (strstr(key, marks[i])) return true;
    const char *url = strstr(value, "://");
    return url && strpbrk(url, "@?");
}

bool leat_settings_next(const leat_settings *settings, size_t *cursor, const char **key,
                        const char **value, const char **help)
{
    const entry *item = next_entry(settings, cursor);
    if (!item) return false;
    const char *text = value_of(item);
    if (key) *key = item->setting.key;
    if (value) *value = text && may_be_secret(item->setting.key, text) ? "(hidden)" : text;
    if (help) *help = item->setting.help;
    return true;
}
