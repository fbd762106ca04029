/** Reading an application's dead letters, and replaying each once. No node takes part.
 *
 *  A replay writes a record and its mark in one transaction. Marks are the keys of the compacted
 *  topic <application>-leat-replays:
 *
 *      key    <the dead-letter topic's id, in hex>:<partition>:<offset>
 *      value  "1", the format
 *
 *  All replays share one transactional id, and each takes it before it reads the marks. So it sees
 *  all that any earlier one has committed, and no earlier one can commit any more. */
#ifndef LEAT_RUNTIME_LETTERS_H
#define LEAT_RUNTIME_LETTERS_H

#include "base/arena.h"
#include "base/topic_id.h"
#include "runtime/letter.h"
#include "runtime/platform.h"

#define LEAT__REPLAYS_SUFFIX "-leat-replays"
#define LEAT__REPLAYER_SUFFIX "-leat-replayer"

enum {
    LEAT__LETTER_TOPICS_MOST = 4096
};

/** A topic and a changelog that letters name together. */
typedef struct leat__letter_topic {
    const char *name, *changelog;
    int32_t partitions;
    const char *obstacle; /**< Why none can go back to it; or NULL. */
} leat__letter_topic;

typedef struct leat__letters {
    const char *application;
    leat__platform *platform;
    leat_arena arena;
    const char *topic, *marks_topic;
    int32_t partitions;
    leat__topic_id_text topic_id;
    leat_buf marks; /**< Of leat__letter_id, sorted. */
    bool replaying; /**< It holds the transactional id. */
    leat__letter_topic topics[LEAT__LETTER_TOPICS_MOST];
    size_t topic_count;
    /** Those of `topics`, after the marks'. A writer looks here as they are added. */
    const char *names[1 + LEAT__LETTER_TOPICS_MOST];
} leat__letters;

/** `settings` and `application` outlive it. LEAT_ERR_NOT_FOUND if there is no such topic. */
leat_error *leat__letters_open(const leat_settings *settings, const char *application,
                               leat__letters **out);
void leat__letters_close(leat__letters *letters);

/** `letter` lasts until the call returns. `destination` indexes `names`, unless the letter has an
 *  obstacle. Setting `*enough` ends the scan. */
typedef leat_error *leat__letter_visitor(const leat__letter *letter, int32_t destination,
                                         bool *enough, void *user);

/** Reads the marks, and then visits the matching letters that were there when it began. */
leat_error *leat__letters_scan(leat__letters *letters, const leat__letter_filter *filter,
                               leat__letter_visitor *visit, void *user);

/** Replays up to `most` of the matching letters that are neither replayed nor have an obstacle.
 *  `report` is shown every matching letter first. `*count` holds after an error too, though more
 *  may have been committed. LEAT_ERR_FENCED: another replay has taken over. */
leat_error *leat__letters_replay(leat__letters *letters, const leat__letter_filter *filter,
                                 uint64_t most, leat__letter_visitor *report, void *user,
                                 uint64_t *count);

#endif
