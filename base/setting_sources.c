/* Settings from the command line and the environment. An error names the flag or the variable, and
 * never repeats what was given there, which may be a secret. */
#include <stdlib.h>
#include <unistd.h>

#include "base/setting_rules.h"
#include "base/settings.h"
#include "base/text.h"

/* The variables of the project's own scripts. `name` is what follows "LEAT_". */
static bool is_for_scripts(const char *name)
{
    static const char names[] =
        "BIN, RELEASE_BIN, FULL, FUZZ_SECONDS, SIM_SEEDS, KAFKA_JAVA_OPTIONS";
    return leat__list_has(names, leat_text(name)) || leat__starts_with(name, "CACHE") ||
           leat__starts_with(name, "TEST_");
}

/* Kubernetes sets these for every service whose name begins with "leat". Its X_PORT holds a URL,
 * which tells it from a person's attempt to choose a port. */
static bool is_from_kubernetes(const char *variable, const char *value)
{
    if (strstr(variable, "_SERVICE_HOST") || strstr(variable, "_SERVICE_PORT")) return true;
    for (const char *at = variable; (at = strstr(at, "_PORT"));) {
        at += strlen("_PORT");
        if (*at == '_' && leat__is_digit(at[1])) return true;
        if (!*at && strstr(value, "://")) return true;
    }
    return false;
}

static const char *find_key(const leat_settings *settings, const char *variable)
{
    const char *key;
    char spelled[LEAT__VARIABLE_BYTES];
    for (size_t cursor = 0; leat_settings_next(settings, &cursor, &key, NULL, NULL);) {
        leat__settings_variable(key, spelled);
        if (strcmp(spelled, variable) == 0) return key;
    }
    return NULL;
}

/* "A_B__C" is "a.b_c". */
static void spell_as_key(const char *name, char *key)
{
    for (; *name; name++) {
        bool doubled = name[0] == '_' && name[1] == '_';
        name += doubled;
        *key++ = (char)(*name == '_' && !doubled ? '.' : leat__to_lower(*name));
    }
    *key = '\0';
}

static leat_error *read_variable(leat_settings *settings, const char *variable, const char *value)
{
    const char *name = variable + strlen(LEAT__VARIABLE_PREFIX);
    if (is_from_kubernetes(variable, value)) return NULL;
    const char *known = find_key(settings, variable);
    if (known) return leat_settings_set(settings, known, value);
    if (is_for_scripts(name)) return NULL;

    char key[LEAT__VARIABLE_BYTES];
    spell_as_key(name, key);
    if (!leat__settings_knows(settings, key)) return leat__settings_unknown(settings, key, true);
    return leat_settings_set(settings, key, value);
}

leat_error *leat__settings_read_variables(leat_settings *settings, char *const *variables)
{
    for (; variables && *variables; variables++) {
        const char *equals = strchr(*variables, '=');
        if (!equals || !leat__starts_with(*variables, LEAT__VARIABLE_PREFIX)) continue;
        char variable[LEAT__VARIABLE_BYTES] = "";
        size_t size = (size_t)(equals - *variables);
        memcpy(variable, *variables, size < sizeof variable ? size : sizeof variable - 1);
        leat_error *error = read_variable(settings, variable, equals + 1);
        if (error) return leat_error_wrap(error, "the variable %s", variable);
    }
    return NULL;
}

static leat_error *read_assignment(leat_settings *settings, const char *assignment)
{
    const char *equals = strchr(assignment, '=');
    if (!equals) {
        int size = (int)strspn(assignment, LEAT__KEY_CHARACTERS);
        leat_error *error =
            leat_error_new(LEAT_ERR_SETTING, "--set: no '=' follows '%.*s'", size, assignment);
        return leat_error_fix(error, "write --set KEY=VALUE, with no blank around the '='");
    }
    /* One byte more than any key, so that a longer one stays unknown. */
    char key[LEAT__LONGEST_KEY + 2] = "";
    size_t size = (size_t)(equals - assignment);
    memcpy(key, assignment, size < sizeof key ? size : sizeof key - 1);
    return leat_error_wrap(leat_settings_set(settings, key, equals + 1), "--set");
}

/* How many arguments at `argv[index]` make up "FLAG VALUE" or "FLAG=VALUE"; 0 if it is another.
 * `*value` is NULL if it is missing. */
static int match_flag(int argc, char **argv, int index, const char *flag, const char **value)
{
    if (!leat__starts_with(argv[index], flag)) return 0;
    const char *rest = argv[index] + strlen(flag);
    if (*rest && *rest != '=') return 0;
    *value = *rest ? rest + 1 : index + 1 < argc ? argv[index + 1] : NULL;
    return *rest ? 1 : 2;
}

static int match_either(int argc, char **argv, int index)
{
    const char *value;
    int count = match_flag(argc, argv, index, "--config", &value);
    return count ? count : match_flag(argc, argv, index, "--set", &value);
}

static leat_error *read_flags(leat_settings *settings, int argc, char **argv, const char *flag,
                              const char *takes,
                              leat_error *(*apply)(leat_settings *, const char *))
{
    for (int i = 0; i < argc && strcmp(argv[i], "--") != 0;) {
        const char *value;
        if (match_flag(argc, argv, i, flag, &value)) {
            if (!value || !*value || leat__starts_with(value, "--"))
                return leat_error_fix(leat_error_new(LEAT_ERR_SETTING, "%s needs a value", flag),
                                      "write %s %s", flag, takes);
            leat_error *error = apply(settings, value);
            if (error) return error;
        }
        i += match_either(argc, argv, i) == 2 ? 2 : 1;
    }
    return NULL;
}

static void remove_flags(int *argc, char **argv)
{
    int kept = 0;
    bool in_flags = true;
    for (int i = 0; i < *argc;) {
        in_flags = in_flags && strcmp(argv[i], "--") != 0;
        int count = in_flags ? match_either(*argc, argv, i) : 0;
        if (!count) argv[kept++] = argv[i++];
        i += count;
    }
    if (kept < *argc) argv[kept] = NULL;
    *argc = kept;
}

leat_error *leat_settings_read_arguments(leat_settings *settings, int *argc, char **argv)
{
    if (!settings) return leat_error_no_memory();
    int count = argc ? *argc : 0;
    leat_error *error =
        read_flags(settings, count, argv, "--config", "FILE", leat_settings_read_file);
    if (!error) error = leat__settings_read_variables(settings, environ);
    if (!error) error = read_flags(settings, count, argv, "--set", "KEY=VALUE", read_assignment);
    if (!error && argc) remove_flags(argc, argv);
    return error;
}
