#include "runtime/wire/profile.h"

#include "base/setting_rules.h"
#include "base/settings.h"
#include "base/text.h"
#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#define DEFAULT_PORT 9092
#define LONGEST_CLIENT_ID 1024

/* The place of `value` in a list that ends with NULL, or -1. */
static int choice_of(const char *value, const char *const *choices)
{
    for (int i = 0; choices[i]; i++)
        if (strcasecmp(value, choices[i]) == 0) return i;
    return -1;
}

static const char **text_of(leat__profile *profile, const char *key)
{
    const struct {
        const char *key;
        const char **text;
    } texts[] = {{"client.id", &profile->client_id},
                 {"client.rack", &profile->rack},
                 {"sasl.mechanism", &profile->mechanism_name},
                 {"sasl.mechanisms", &profile->mechanism_name},
                 {"sasl.username", &profile->username},
                 {"sasl.password", &profile->password},
                 {"ssl.ca.location", &profile->ca_file},
                 {"ssl.ca.pem", &profile->ca_pem},
                 {"ssl.certificate.location", &profile->certificate_file},
                 {"ssl.certificate.pem", &profile->certificate_pem},
                 {"ssl.key.location", &profile->key_file},
                 {"ssl.key.pem", &profile->key_pem},
                 {"ssl.key.password", &profile->key_password}};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        if (strcmp(key, texts[i].key) == 0) return texts[i].text;
    return NULL;
}

/* False if only librdkafka can honour it. */
static bool take(leat__profile *profile, const char *key, const char *value, bool *sasl)
{
    const char **text = text_of(profile, key);
    int choice = -1;
    if (text) {
        *text = leat__arena_string(&profile->arena, value + strspn(value, " \t\r\n"));
        return !(text == &profile->ca_file && strcmp(value, "probe") == 0) &&
               !(text == &profile->client_id && strlen(value) > LONGEST_CLIENT_ID);
    }
    if (strcmp(key, "max.partition.fetch.bytes") == 0)
        return leat__whole_number(leat_text(value), &profile->partition_fetch_bytes);
    if (strcmp(key, "security.protocol") == 0) {
        choice = choice_of(
            value, (const char *[]){"plaintext", "ssl", "sasl_plaintext", "sasl_ssl", NULL});
        profile->tls = choice % 2 == 1;
        *sasl = choice >= 2;
    } else if (strcmp(key, "compression.type") == 0 || strcmp(key, "compression.codec") == 0) {
        static const leat__wire_codec codecs[] = {LEAT__WIRE_PLAIN, LEAT__WIRE_LZ4,
                                                  LEAT__WIRE_ZSTD};
        choice = choice_of(value, (const char *[]){"none", "lz4", "zstd", NULL});
        if (choice >= 0) profile->codec = codecs[choice];
    } else if (strcmp(key, "enable.ssl.certificate.verification") == 0) {
        choice = choice_of(value, (const char *[]){"false", "true", NULL});
        profile->verifies_chain = choice != 0;
    } else if (strcmp(key, "ssl.endpoint.identification.algorithm") == 0) {
        choice = choice_of(value, (const char *[]){"none", "https", NULL});
        profile->verifies_host = choice != 0;
    }
    return choice >= 0;
}

static bool choose_mechanism(const leat__kafka *kafka, leat__profile *profile)
{
    static const char *const names[] = {"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER",
                                        NULL};
    int choice = profile->mechanism_name ? choice_of(profile->mechanism_name, names) : -1;
    if (choice < 0) return false;
    profile->mechanism = (leat__mechanism)(LEAT__SASL_PLAIN + choice);
    profile->mechanism_name = names[choice];
    return profile->mechanism == LEAT__SASL_OAUTH ? kafka->tokens != NULL
                                                  : profile->username && profile->password;
}

/* Returns the first `kafka.*` key that only librdkafka can honour, or NULL. */
static const char *read_settings(const leat__kafka *kafka, leat__profile *profile)
{
    const char *rack = leat_settings_get(kafka->settings, "rack");
    profile->client_id = "leat";
    profile->rack = leat__arena_string(&profile->arena, rack ? rack : "");
    profile->codec = LEAT__WIRE_LZ4;
    profile->verifies_chain = profile->verifies_host = true;
    bool sasl = false;
    const char *key;
    const char *value;
    for (size_t cursor = 0; leat__settings_next_kafka(kafka->settings, &cursor, &key, &value);)
        if (!take(profile, key, value, &sasl)) return key;
    return sasl && !choose_mechanism(kafka, profile) ? "sasl.mechanism" : NULL;
}

/* As librdkafka does: a location may be a folder, and with none OpenSSL's variables apply. */
static void find_authorities(leat__profile *profile)
{
    struct stat status;
    if (profile->ca_file && stat(profile->ca_file, &status) == 0 && S_ISDIR(status.st_mode)) {
        profile->ca_folder = profile->ca_file;
        profile->ca_file = NULL;
    } else if (!profile->ca_file && !profile->ca_pem) {
        profile->ca_file = leat__arena_string(&profile->arena, getenv("SSL_CERT_FILE"));
        profile->ca_folder = leat__arena_string(&profile->arena, getenv("SSL_CERT_DIR"));
    }
}

/* The setting's rule has checked the form: [scheme://]host[:port], with IPv6 in brackets. */
static leat__address read_seed(leat_bytes text)
{
    const char *start = text.data;
    const char *end = start + text.size;
    const char *slash = memrchr(start, '/', text.size);
    if (slash) start = slash + 1;
    const char *colon = end[-1] == ']' ? NULL : memrchr(start, ':', (size_t)(end - start));
    int64_t port = DEFAULT_PORT;
    if (colon) leat__whole_number((leat_bytes){colon + 1, (size_t)(end - colon - 1)}, &port);
    leat__address address = {.port = (int32_t)port};
    (void)snprintf(address.host, sizeof address.host, "%.*s", (int)((colon ? colon : end) - start),
                   start);
    return address;
}

static void read_seeds(const char *list, leat__profile *profile)
{
    leat_bytes item;
    size_t count = 0;
    for (const char *rest = list; leat__list_next(&rest, &item);)
        count++;
    profile->seeds = leat__arena_array(&profile->arena, count, sizeof *profile->seeds);
    for (const char *rest = list; profile->seeds && leat__list_next(&rest, &item);)
        if (item.size) profile->seeds[profile->seed_count++] = read_seed(item);
}

leat_error *leat__wire_install(leat__kafka *kafka)
{
    const char *transport = leat_settings_get(kafka->settings, "transport");
    if (strcmp(transport, "librdkafka") == 0) return NULL;
    leat__profile *profile = calloc(1, sizeof *profile);
    if (!profile || curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
        free(profile);
        return leat_error_no_memory();
    }
    const char *key = read_settings(kafka, profile);
    find_authorities(profile);
    read_seeds(kafka->bootstrap, profile);
    leat_error *error = profile->arena.failed ? leat_error_no_memory() : NULL;
    if (!error && key && strcmp(transport, "direct") == 0)
        error = leat_error_fix(leat_error_new(LEAT_ERR_SETTING,
                                              "'transport' is direct, but 'kafka.%s' as it is set "
                                              "needs librdkafka",
                                              key),
                               "remove one of the two");
    if (!error && key && kafka->group[0])
        leat__log_printf(&kafka->log, LEAT_LOG_INFO,
                         "records go through librdkafka, which takes more CPU, since only it can "
                         "honour 'kafka.%s' as it is set",
                         key);
    if (error || key) {
        leat__profile_free(profile);
        return error;
    }
    kafka->profile = profile;
    leat__wire_reader_install(&kafka->platform);
    leat__wire_writer_install(&kafka->platform);
    return NULL;
}

void leat__profile_free(leat__profile *profile)
{
    if (!profile) return;
    leat__arena_release(&profile->arena);
    free(profile);
    curl_global_cleanup();
}
