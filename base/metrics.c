#include "base/metrics.h"

#include <inttypes.h>

static const struct {
    int64_t us;
    const char *seconds;
} BOUNDS[LEAT__BUCKETS + 1] = {
    {25, "0.000025"}, {50, "0.00005"},  {100, "0.0001"},    {250, "0.00025"}, {500, "0.0005"},
    {1000, "0.001"},  {2500, "0.0025"}, {5000, "0.005"},    {10000, "0.01"},  {25000, "0.025"},
    {50000, "0.05"},  {100000, "0.1"},  {250000, "0.25"},   {500000, "0.5"},  {1000000, "1"},
    {2500000, "2.5"}, {10000000, "10"}, {INT64_MAX, "+Inf"}};

void leat__histogram_add(leat__histogram *histogram, int64_t duration_us)
{
    size_t bucket = 0;
    while (duration_us > BOUNDS[bucket].us)
        bucket++;
    atomic_fetch_add_explicit(&histogram->counts[bucket], 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&histogram->sum_us, (uint64_t)duration_us, memory_order_relaxed);
}

void leat__metric_family(leat_buf *out, const char *name, const char *type, const char *help)
{
    leat_buf_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void put_label(leat_buf *out, char joint, const char *name, const char *value)
{
    leat_buf_printf(out, "%c%s=\"", joint, name);
    while (*value) {
        size_t plain = strcspn(value, "\\\"\n");
        leat_buf_append(out, (leat_bytes){value, plain});
        value += plain;
        if (!*value) break;
        leat_buf_printf(out, "\\%c", *value == '\n' ? 'n' : *value);
        value++;
    }
    leat_buf_append(out, LEAT_LITERAL("\""));
}

static void put_sample(leat_buf *out, const char *const *labels, const char *bound, int64_t value,
                       int scale)
{
    char joint = '{';
    for (; labels && *labels; labels += 2, joint = ',')
        put_label(out, joint, labels[0], labels[1]);
    if (bound) put_label(out, joint, "le", bound);
    if (bound || joint == ',') leat_buf_append(out, LEAT_LITERAL("}"));
    int64_t unit = 1;
    for (int i = 0; i < scale; i++)
        unit *= 10;
    leat_buf_printf(out, " %" PRId64, value / unit);
    if (scale) leat_buf_printf(out, ".%0*" PRId64, scale, value % unit);
    leat_buf_append(out, LEAT_LITERAL("\n"));
}

void leat__metric_sample(leat_buf *out, const char *name, const char *const *labels, int64_t value,
                         int scale)
{
    leat_buf_append(out, leat_text(name));
    put_sample(out, labels, NULL, value, scale);
}

void leat__metric_histogram(leat_buf *out, const char *name, const char *const *labels,
                            const leat__histogram *histogram)
{
    int64_t count = 0;
    for (size_t i = 0; i <= LEAT__BUCKETS; i++) {
        count += (int64_t)histogram->counts[i];
        leat_buf_printf(out, "%s_bucket", name);
        put_sample(out, labels, BOUNDS[i].seconds, count, 0);
    }
    leat_buf_printf(out, "%s_sum", name);
    put_sample(out, labels, NULL, (int64_t)histogram->sum_us, 6);
    leat_buf_printf(out, "%s_count", name);
    put_sample(out, labels, NULL, count, 0);
}
