/** The settings that the runtime uses, read once, and how it shares out a node's memory. */
#ifndef LEAT_RUNTIME_CONFIG_H
#define LEAT_RUNTIME_CONFIG_H

#include "runtime/start.h"
#include <leat/settings.h>

typedef struct leat__config {
    const char *rack; /**< Empty if there is none. */
    uint32_t capacity;
    uint32_t lanes;
    uint32_t standby_replicas;
    uint32_t poison_max_deaths;
    uint64_t dead_letter_limit; /**< For each task, in a minute. 0: none. */
    bool park_poison;
    bool stop_on_bad_record;
    leat__start_rules start;
    int64_t commit_interval_ms;
    int64_t offsets_refresh_ms;
    int64_t handover_timeout_ms;
    int64_t return_wait_ms;
    int64_t callback_timeout_ms;
    int64_t callback_memory_bytes;
    int64_t hang_timeout_ms; /**< Longer than any one call to Kafka or a callback may take. */
    bool restores_from_peers;
    bool restores_from_snapshots;
    size_t archive_threads;
    int64_t archive_grace_ms;
    size_t snapshot_keep;
    int64_t snapshot_interval_ms;
    int64_t retention_ms; /**< Of the changelogs. -1: unlimited. 0: as each topic has it. */
    bool by_retention;    /**< Kafka trims changelogs and repartition topics, and leat does not. */
    int64_t repartition_retention_ms;
    int64_t erase_wait_ms;
    int64_t trim_wait_ms;
    leat__pace pace;
    size_t storage_bytes;
    size_t epoch_bytes;    /**< For the open epochs of one lane together. */
    size_t held_bytes;     /**< The same for its writers of two-phase sinks, which commit seldom. */
    size_t prefetch_bytes; /**< For each reader of input or of changelogs. */
} leat__config;

leat__config leat__config_read(const leat_settings *settings);

#endif
