/* Prints the last committed value of each key of a topic, as a line "KEY VALUE" in hex. After
 * --counts the values are Java's longs, and it prints only the fields of a count_summary.
 *
 * Rows sit in an open-addressed table that is at most half full. Keys whose last value is null are
 * left out. Any failure ends the program. */
#include "digest.h"
#include "readback.h"
#include <inttypes.h>
#include <string.h>

typedef struct final_row {
    unsigned char *bytes; /* The key, then the value. NULL: a free slot. */
    uint32_t key_size;
    uint32_t value_size;
    uint32_t hash;
    bool deleted;
} final_row;

typedef struct final_table {
    final_row *rows;
    size_t capacity; /* A power of two. */
    size_t count;
} final_table;

typedef struct count_summary {
    uint64_t keys;
    uint64_t counted;
    uint64_t digest;     /* The sum of each key's hash times its count. */
    uint64_t key_digest; /* The sum of the hashes. */
} count_summary;

static void *need(void *memory)
{
    if (!memory) fail("out of memory");
    return memory;
}

/* FNV-1a */
static uint32_t hash_of(const unsigned char *key, size_t size)
{
    uint32_t hash = 2166136261U;
    for (size_t at = 0; at < size; at++)
        hash = (hash ^ key[at]) * 16777619U;
    return hash;
}

static final_row *find(const final_table *table, const void *key, size_t size, uint32_t hash)
{
    for (size_t slot = hash;; slot++) {
        final_row *row = &table->rows[slot & (table->capacity - 1)];
        if (!row->bytes) return row;
        if (row->hash == hash && row->key_size == size && !memcmp(row->bytes, key, size))
            return row;
    }
}

static void grow(final_table *old)
{
    final_table grown = {.capacity = old->capacity ? old->capacity * 2 : 1024, .count = old->count};
    grown.rows = need(calloc(grown.capacity, sizeof *grown.rows));
    for (size_t slot = 0; slot < old->capacity; slot++) {
        const final_row *row = &old->rows[slot];
        if (row->bytes) *find(&grown, row->bytes, row->key_size, row->hash) = *row;
    }
    free(old->rows);
    *old = grown;
}

static void put(const rd_kafka_message_t *message, void *user)
{
    final_table *table = user;
    if (!message->key) fail("a record has no key, so the topic is not a table");
    if (table->count * 2 >= table->capacity) grow(table);
    uint32_t hash = hash_of(message->key, message->key_len);
    final_row *row = find(table, message->key, message->key_len, hash);
    if (!row->bytes) table->count++;
    if (!row->bytes || row->value_size != message->len) {
        free(row->bytes);
        row->bytes = need(malloc(message->key_len + message->len + 1));
        memcpy(row->bytes, message->key, message->key_len);
    }
    row->key_size = (uint32_t)message->key_len;
    row->value_size = (uint32_t)message->len;
    row->hash = hash;
    row->deleted = !message->payload;
    if (message->payload) memcpy(row->bytes + row->key_size, message->payload, message->len);
}

static void print_hex(const unsigned char *bytes, size_t size, char after)
{
    for (size_t at = 0; at < size; at++) {
        (void)putchar_unlocked("0123456789abcdef"[bytes[at] >> 4]);
        (void)putchar_unlocked("0123456789abcdef"[bytes[at] & 15]);
    }
    (void)putchar_unlocked(after);
}

static void add_count(count_summary *summary, const final_row *row)
{
    if (row->value_size != sizeof(uint64_t)) fail("a value is not a count");
    uint64_t count = 0, hash = scramble(digest_mix(0, row->bytes, row->key_size));
    for (size_t at = 0; at < row->value_size; at++)
        count = count << 8 | row->bytes[row->key_size + at];
    summary->keys++;
    summary->counted += count;
    summary->digest += hash * count;
    summary->key_digest += hash;
}

static void print_and_free(final_table *table, bool sums_up)
{
    count_summary summary = {0};
    for (size_t slot = 0; slot < table->capacity; slot++) {
        final_row *row = &table->rows[slot];
        if (row->bytes && !row->deleted && sums_up) {
            add_count(&summary, row);
        } else if (row->bytes && !row->deleted) {
            print_hex(row->bytes, row->key_size, ' ');
            print_hex(row->bytes + row->key_size, row->value_size, '\n');
        }
        free(row->bytes);
    }
    free(table->rows);
    if (sums_up) {
        printf("%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", summary.keys, summary.counted,
               summary.digest, summary.key_digest);
    }
    if (fflush(stdout) != 0 || ferror(stdout)) fail("cannot write the rows");
}

int main(int argc, char **argv)
{
    final_table table = {0};
    int flags = argc > 1 && strcmp(argv[1], "--counts") == 0;
    read_back(argc - flags, argv + flags, put, &table);
    print_and_free(&table, flags);
    return 0;
}
