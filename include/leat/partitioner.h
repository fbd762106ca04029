/** How keys map to partitions. */
#ifndef LEAT_PARTITIONER_H
#define LEAT_PARTITIONER_H

#include <leat/bytes.h>
#include <stdint.h>

LEAT_BEGIN

typedef struct leat_partitioner {
    size_t struct_size;
    /** Required. Clients read it in the routes, so your own must not reuse a built-in name. */
    const char *name;
    /** A pure function of a key that is not null, from 0 to `partitions` - 1; any thread may call
     *  it. NULL: keys do not decide the partition. */
    int32_t (*partition)(leat_bytes key, int32_t partitions, void *user);
    void *user;
} leat_partitioner;
#define LEAT_PARTITIONER(...) LEAT_OPTIONS(leat_partitioner, __VA_ARGS__)

/** "murmur2": Java's producer and Kafka Streams. The default everywhere in leat. */
LEAT_API const leat_partitioner *leat_partitioner_murmur2(void);
/** "crc32": the default of librdkafka, and of the Python, Go and .NET clients built on it. */
LEAT_API const leat_partitioner *leat_partitioner_crc32(void);
/** "fnv1a": the default of Sarama. */
LEAT_API const leat_partitioner *leat_partitioner_fnv1a(void);
/** "none": any key may be in any partition, so a lookup asks them all. */
LEAT_API const leat_partitioner *leat_partitioner_none(void);

LEAT_END
#endif
