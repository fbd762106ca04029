#include "runtime/config.h"

#include "base/clamp.h"
#include "base/settings.h"
#include "runtime/erase_pace.h"

#define MIB ((size_t)1 << 20)

/* A lane with less than this spends its time committing. */
#define LANE_MIN_BYTES (16 * MIB)

static bool is(const leat_settings *settings, const char *key, const char *value)
{
    return strcmp(leat_settings_get(settings, key), value) == 0;
}

/* Of `memory.bytes`, stores get three quarters. The rest is for records on their way in and out: a
 * lane has two epochs, and librdkafka holds about as much again while it sends one. */
static void share_memory(leat__config *config, size_t bytes)
{
    config->lanes = (uint32_t)leat__clamp(bytes / LANE_MIN_BYTES, 1, config->lanes);
    config->storage_bytes = bytes / 4 * 3;
    config->epoch_bytes = leat__clamp(bytes / 28 / config->lanes, MIB, 64 * MIB);
    config->held_bytes = leat__clamp(4 * config->epoch_bytes, MIB, 128 * MIB);
    config->prefetch_bytes = leat__clamp(bytes / 8 / (config->lanes + 1), MIB, 32 * MIB);
}

leat__config leat__config_read(const leat_settings *settings)
{
    const char *rack = leat_settings_get(settings, "rack");
    leat__config config = {
        .rack = rack ? rack : "",
        .capacity = (uint32_t)leat_settings_get_int(settings, "capacity"),
        .lanes = (uint32_t)leat_settings_get_int(settings, "threads"),
        .standby_replicas = (uint32_t)leat_settings_get_int(settings, "standby.replicas"),
        .poison_max_deaths = (uint32_t)leat_settings_get_int(settings, "poison.max.deaths"),
        .dead_letter_limit = (uint64_t)leat_settings_get_int(settings, "dead.letters.per.minute"),
        .park_poison = is(settings, "on.poison.record", "park"),
        .stop_on_bad_record = is(settings, "on.bad.record", "stop"),
        .start.from_latest = is(settings, "start.from", "latest"),
        .start.foreign_offsets = leat__settings_has(settings, "start.accept", "foreign-offsets"),
        .start.missing_offsets = leat__settings_has(settings, "start.accept", "missing-offsets"),
        .start.deleted_input = leat__settings_has(settings, "start.accept", "deleted-input"),
        .start.new_input = leat__settings_has(settings, "start.accept", "new-input"),
        .commit_interval_ms = leat_settings_get_int(settings, "commit.interval.ms"),
        .offsets_refresh_ms = leat_settings_get_int(settings, "offsets.refresh.ms"),
        .handover_timeout_ms = leat_settings_get_int(settings, "handover.timeout.ms"),
        .return_wait_ms = leat_settings_get_int(settings, "return.wait.ms"),
        .callback_timeout_ms = leat_settings_get_int(settings, "callback.timeout.ms"),
        .callback_memory_bytes = leat_settings_get_int(settings, "callback.memory.bytes"),
        .restores_from_peers = leat__settings_has(settings, "restore.from", "peer"),
        .restores_from_snapshots = leat__settings_has(settings, "restore.from", "snapshot"),
        .archive_threads = (size_t)leat_settings_get_int(settings, "archive.threads"),
        .archive_grace_ms = leat_settings_get_int(settings, "archive.grace.ms"),
        .snapshot_keep = (size_t)leat_settings_get_int(settings, "snapshot.keep"),
        .snapshot_interval_ms = leat_settings_get_int(settings, "snapshot.interval.ms"),
        .by_retention = is(settings, "topics.trimmed.by", "retention"),
        .repartition_retention_ms = leat_settings_get_int(settings, "repartition.retention.ms"),
        .erase_wait_ms = leat__erase_wait_ms(settings),
        .trim_wait_ms = leat_settings_get_int(settings, "changelog.trim.wait.ms"),
        .pace = LEAT__USUAL_PACE,
    };
    if (leat_settings_get(settings, "changelog.retention.ms"))
        config.retention_ms = leat_settings_get_int(settings, "changelog.retention.ms");
    config.pace.sweep_ratio = leat_settings_get_int(settings, "changelog.sweep.ratio");
    config.pace.purge_stage_ms = leat_settings_get_int(settings, "archive.purge.ms") / 4;
    if (config.archive_grace_ms > config.erase_wait_ms)
        config.archive_grace_ms = config.erase_wait_ms;
    if (config.trim_wait_ms > config.erase_wait_ms) config.trim_wait_ms = config.erase_wait_ms;
    config.hang_timeout_ms =
        config.callback_timeout_ms + 2 * leat_settings_get_int(settings, "transaction.timeout.ms");
    share_memory(&config, (size_t)leat_settings_get_int(settings, "memory.bytes"));
    return config;
}
