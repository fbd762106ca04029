/* The check for each type of value. Each refusal shows the value and says what would do. */
#include "base/setting_rules.h"

#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "base/text.h"

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define SHORTEST_TOKEN 16
#define LONGEST_TOKEN 1024
#define NAME_CHARACTERS ALPHANUMERIC "._-"
#define LONGEST_NAME 100
#define LONGEST_HOST 253
#define NO_PORT (-1)

bool leat__list_next(const char **list, leat_bytes *item)
{
    const char *start = *list + strspn(*list, ", \t");
    size_t size = strcspn(start, ",");
    *list = start + size;
    while (size && (start[size - 1] == ' ' || start[size - 1] == '\t'))
        size--;
    *item = (leat_bytes){start, size};
    return size > 0;
}

bool leat__list_has(const char *list, leat_bytes item)
{
    for (leat_bytes next; leat__list_next(&list, &next);)
        if (next.size == item.size && strncasecmp(next.data, item.data, item.size) == 0)
            return true;
    return false;
}

static const char *read_integer(const char *text, int64_t *number)
{
    if (!leat__is_digit(text[*text == '-' || *text == '+'])) return NULL;
    char *end;
    errno = 0;
    *number = strtoll(text, &end, 10);
    return errno ? NULL : end;
}

/* The bytes in a unit such as "M", "Mi", "MB" or "MiB"; 0 for anything else. */
static int64_t read_unit(const char *text)
{
    static const char letters[] = "kmgt";
    text += strspn(text, " ");
    if (!*text || strcasecmp(text, "b") == 0) return 1;
    const char *letter = strchr(letters, leat__to_lower(*text));
    if (!letter || (text[1] && !leat__list_has("i, b, ib", leat_text(text + 1)))) return 0;
    return (int64_t)1 << 10 * (letter - letters + 1);
}

bool leat__setting_number(const char *text, int64_t *number)
{
    int64_t whole, fraction = 0, divisor = 1;
    const char *at = read_integer(text, &whole);
    if (!at) return false;
    if (*at == '.' && *text != '-') {
        for (at++; leat__is_digit(*at) && divisor < 1000000; at++, divisor *= 10)
            fraction = fraction * 10 + (*at - '0');
    }
    int64_t unit = read_unit(at);
    if (!unit || (unit == 1 && fraction)) return false;
    return !__builtin_mul_overflow(whole, unit, &whole) &&
           !__builtin_add_overflow(whole, fraction * unit / divisor, number);
}

static leat_error *refuse(const char *value, const char *why)
{
    if (!*value) return leat_error_new(LEAT_ERR_SETTING, "the value is empty");
    /* An address with a password in it. */
    if (strchr(value, '@')) return leat_error_new(LEAT_ERR_SETTING, "the value %s", why);
    return leat_error_new(LEAT_ERR_SETTING, "'%.200s' %s", value, why);
}

static leat_error *check_number(const leat__setting_rule *rule, const char *value)
{
    int64_t number;
    const char *end = read_integer(value, &number);
    bool is_number = end && !*end, is_factor = rule->type == LEAT__SETTING_FACTOR;
    if (is_number && is_factor && number == -1) return NULL;
    if (is_number && number >= rule->least && number <= rule->most) return NULL;
    return leat_error_fix(refuse(value, is_number ? "is out of range" : "is not a whole number"),
                          "give %sa number from %" PRId64 " to %" PRId64 ", in digits only",
                          is_factor ? "-1, or " : "", rule->least, rule->most);
}

static leat_error *check_size(const leat__setting_rule *rule, const char *value)
{
    int64_t size;
    bool is_size = leat__setting_number(value, &size);
    if (is_size && size >= rule->least && size <= rule->most) return NULL;
    return leat_error_fix(refuse(value, is_size ? "is out of range" : "is not a size"),
                          "give from %" PRId64 "M to %" PRId64 "G, such as 512M or 1.5G",
                          rule->least >> 20, rule->most >> 30);
}

static leat_error *check_text(const leat__setting_rule *rule, const char *value)
{
    size_t size = strlen(value);
    bool plain = leat__utf8_prefix(leat_text(value)) == size;
    for (size_t i = 0; i < size; i++)
        plain = plain && (uint8_t)value[i] >= 0x20 && value[i] != 0x7F;
    if (!plain)
        return leat_error_fix(refuse(value, "has a control character, or is not UTF-8"),
                              "remove it; in a properties file, write a backslash as two");
    if ((int64_t)size >= rule->least && (int64_t)size <= rule->most) return NULL;
    return leat_error_fix(refuse(value, "is too long"), "give at most %" PRId64 " bytes of text",
                          rule->most);
}

static leat_error *check_name(const char *value)
{
    size_t size = strspn(value, NAME_CHARACTERS);
    if (!value[size] && size <= LONGEST_NAME && strspn(value, ALPHANUMERIC)) return NULL;
    return leat_error_fix(refuse(value, "is not a valid name"),
                          "use 1 to %d letters, digits, '.', '_' and '-', beginning with a letter "
                          "or digit",
                          LONGEST_NAME);
}

static leat_error *check_choices(const leat__setting_rule *rule, const char *value)
{
    const char *rest = value;
    for (leat_bytes item; leat__list_next(&rest, &item);)
        if (!leat__list_has(rule->choices, item))
            return leat_error_fix(refuse(value, "has an unknown choice"), "list any of %s",
                                  rule->choices);
    return NULL;
}

/* Returns where the host ends, or NULL. */
static const char *read_host(const char *at)
{
    if (*at != '[') {
        size_t size = strspn(at, NAME_CHARACTERS);
        return size && size <= LONGEST_HOST ? at + size : NULL;
    }
    char address[INET6_ADDRSTRLEN] = "";
    struct in6_addr parsed;
    size_t size = strcspn(++at, "%]");
    if (size >= sizeof address) return NULL;
    memcpy(address, at, size);
    at += size;
    if (*at == '%') at += 1 + strspn(at + 1, NAME_CHARACTERS);
    return *at == ']' && inet_pton(AF_INET6, address, &parsed) == 1 ? at + 1 : NULL;
}

/* Returns where "host" or "host:port" ends, or NULL. */
static const char *read_address(const char *at, int64_t *port)
{
    *port = NO_PORT;
    at = read_host(at);
    if (!at || *at != ':') return at;
    at = leat__is_digit(at[1]) ? read_integer(at + 1, port) : NULL;
    return *port <= UINT16_MAX ? at : NULL;
}

/* Steps over "scheme://", if it is one of `schemes`. */
static const char *skip_scheme(const char *text, const char *schemes)
{
    leat_bytes scheme = {text, strspn(text, NAME_CHARACTERS)};
    const char *end = text + scheme.size;
    return leat__starts_with(end, "://") && leat__list_has(schemes, scheme) ? end + 3 : text;
}

static leat_error *check_brokers(const char *value)
{
    bool valid = false;
    const char *rest = value;
    for (leat_bytes broker; leat__list_next(&rest, &broker);) {
        int64_t port;
        const char *start = skip_scheme(broker.data, "plaintext, ssl, sasl_plaintext, sasl_ssl");
        valid = read_address(start, &port) == (const char *)broker.data + broker.size && port != 0;
        if (!valid) break;
    }
    if (valid) return NULL;
    return leat_error_fix(refuse(value, "is not a list of brokers"),
                          "give host:port with commas between, such as kafka-1:9092,kafka-2:9092");
}

static leat_error *check_listen(const char *value)
{
    int64_t port;
    const char *end = read_address(value, &port);
    if (end && !*end && port != NO_PORT) return NULL;
    return leat_error_fix(refuse(value, "is not a host and port"),
                          "write it as 127.0.0.1:7070, 0.0.0.0:7070 or [::1]:7070");
}

static leat_error *check_advertise(const char *value)
{
    if (!*value) return NULL;
    int64_t port;
    const char *start = skip_scheme(value, "http, https");
    const char *end = read_address(start, &port);
    bool is_url = start != value;
    if (end && is_url && *end == '/') end += strspn(end, NAME_CHARACTERS "/~%");
    if (end && !*end && (port > 0 || (is_url && port == NO_PORT))) return NULL;
    return leat_error_fix(refuse(value, "is not a URL, nor a host and port"),
                          "write it as node-1:7070 or https://node-1.example.com");
}

leat_error *leat__token_check(leat_bytes token)
{
    const char *text = token.data;
    for (size_t i = 0; i < token.size; i++)
        if (!text[i] || !strchr(NAME_CHARACTERS "~+/=", text[i]))
            return leat_error_new(LEAT_ERR_SETTING,
                                  "character %zu of the token is not a letter, a digit or one of "
                                  "-._~+/=",
                                  i + 1);
    if (token.size >= SHORTEST_TOKEN && token.size <= LONGEST_TOKEN) return NULL;
    return leat_error_fix(leat_error_new(LEAT_ERR_SETTING, "a token has %d to %d characters",
                                         SHORTEST_TOKEN, LONGEST_TOKEN),
                          "make one with `openssl rand -hex 24`");
}

leat_error *leat__setting_check(const leat__setting_rule *rule, const char *value)
{
    if (rule->type == LEAT__SETTING_SECRET)
        return *value ? leat__token_check(leat_text(value)) : NULL;
    if (strstr(value, " #") || strstr(value, "\t#"))
        return leat_error_fix(refuse(value, "ends in a comment"),
                              "put the comment on a line of its own");
    switch (rule->type) {
    case LEAT__SETTING_TEXT: return check_text(rule, value);
    case LEAT__SETTING_NAME: return check_name(value);
    case LEAT__SETTING_NUMBER:
    case LEAT__SETTING_FACTOR: return check_number(rule, value);
    case LEAT__SETTING_SIZE: return check_size(rule, value);
    case LEAT__SETTING_CHOICES: return check_choices(rule, value);
    case LEAT__SETTING_BROKERS: return check_brokers(value);
    case LEAT__SETTING_LISTEN: return check_listen(value);
    case LEAT__SETTING_ADVERTISE: return check_advertise(value);
    case LEAT__SETTING_SECRET:
    case LEAT__SETTING_CHOICE: break;
    }
    if (leat__list_has(rule->choices, leat_text(value))) return NULL;
    return leat_error_fix(refuse(value, "is not a choice"), "use one of %s", rule->choices);
}
