#include "cli/formats.h"

#include <stdio.h>
#include <time.h>

leat__short_text leat__time_text(int64_t time_ms)
{
    leat__short_text shown;
    time_t seconds = time_ms / 1000;
    struct tm parts;
    if (time_ms < 0 || !gmtime_r(&seconds, &parts) ||
        !strftime(shown.text, sizeof shown.text, "%Y-%m-%dT%H:%M:%SZ", &parts))
        return (leat__short_text){"?"};
    return shown;
}

leat__short_text leat__size_text(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    double size = (double)bytes;
    size_t unit = 0;
    for (; size >= 1024 && unit + 1 < sizeof units / sizeof *units; unit++)
        size /= 1024;
    leat__short_text shown;
    (void)snprintf(shown.text, sizeof shown.text, "%.*f %s", unit > 0, size, units[unit]);
    return shown;
}

void leat__print_json(leat_bytes json)
{
    const unsigned char *text = json.data;
    for (size_t i = 0; i < json.size; i++) {
        bool is_c1 = text[i] == 0xC2 && i + 1 < json.size && text[i + 1] < 0xA0;
        if (is_c1 || text[i] == 0x7F)
            printf("\\u%04x", text[i += is_c1]);
        else
            putchar(text[i] < ' ' ? ' ' : text[i]);
    }
}

leat_error *leat__print_document(const leat_buf *json)
{
    if (json->failed) return leat_error_no_memory();
    leat__print_json(leat_buf_bytes(json));
    putchar('\n');
    return NULL;
}
