/* Prints how many committed records a topic has, and a digest of their partitions, timestamps, keys
 * and values; after --contents, of their keys and values alone. Any failure ends the program. */
#include "digest.h"
#include "readback.h"
#include <inttypes.h>
#include <string.h>

static void add_contents(const rd_kafka_message_t *message, void *digest)
{
    digest_add(digest, 0, message->key, message->key_len, message->payload, message->len);
}

static void add_whole(const rd_kafka_message_t *message, void *digest)
{
    uint64_t time = scramble((uint64_t)rd_kafka_message_timestamp(message, NULL));
    digest_add(digest, scramble(time + (uint64_t)message->partition), message->key,
               message->key_len, message->payload, message->len);
}

int main(int argc, char **argv)
{
    stream_digest digest = {0};
    int flags = argc > 1 && strcmp(argv[1], "--contents") == 0;
    read_back(argc - flags, argv + flags, flags ? add_contents : add_whole, &digest);
    return printf("%" PRIu64 " %" PRIu64 "\n", digest.records, digest.sum) < 0;
}
