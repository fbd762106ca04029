/** Durations in buckets, and Prometheus's text format. */
#ifndef LEAT_BASE_METRICS_H
#define LEAT_BASE_METRICS_H

#include <leat/bytes.h>
#include <stdatomic.h>
#include <stdint.h>

#define LEAT__BUCKETS 17

/** `{0}` is empty. Any thread may add to it. */
typedef struct leat__histogram {
    _Atomic uint64_t counts[LEAT__BUCKETS + 1];
    _Atomic uint64_t sum_us;
} leat__histogram;

void leat__histogram_add(leat__histogram *histogram, int64_t duration_us);

/** Begins a family, whose samples follow. */
void leat__metric_family(leat_buf *out, const char *name, const char *type, const char *help);

/** `labels` has names and values in turn, and ends with NULL. It may be NULL. The sample is `value`
 *  divided by 10^`scale`. */
void leat__metric_sample(leat_buf *out, const char *name, const char *const *labels, int64_t value,
                         int scale);

/** In seconds. */
void leat__metric_histogram(leat_buf *out, const char *name, const char *const *labels,
                            const leat__histogram *histogram);

#endif
