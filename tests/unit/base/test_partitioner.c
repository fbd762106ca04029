#include "base/partitioner.h"
#include "tests/unit/base/support.h"

static int32_t place(const char *partitioner, const char *key, int32_t partitions)
{
    return leat__partitioner_named(partitioner)->partition(leat_text(key), partitions, NULL);
}

Test(partitioner, agrees_with_java)
{
    cr_assert_eq(place("murmur2", "100:48069", 12), 9);
}

Test(partitioner, agrees_with_librdkafka)
{
    /* From rd_kafka_msg_partitioner_murmur2(), _consistent() and _fnv1a(). */
    enum {
        PARTITIONS = 1000003
    };
    static const struct {
        const char *key;
        int32_t murmur2, crc32, fnv1a;
    } cases[] = {
        {"", 645856, 0, 824651},
        {"a", 100772, 344195, 963672},
        {"ab", 154486, 395908, 268064},
        {"abc", 468670, 565905, 919011},
        {"abcd", 831631, 760417, 419258},
        {"17850", 994300, 946732, 902691},
        {"100:48069", 540830, 527018, 359191},
        {"Müller £€", 365491, 650277, 328828},
        {"the quick brown fox jumps", 637167, 709860, 879220},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        cr_assert_eq(place("murmur2", cases[i].key, PARTITIONS), cases[i].murmur2);
        cr_assert_eq(place("crc32", cases[i].key, PARTITIONS), cases[i].crc32);
        cr_assert_eq(place("fnv1a", cases[i].key, PARTITIONS), cases[i].fnv1a);
    }
}

Test(partitioner, is_found_by_name)
{
    cr_assert_eq(leat__partitioner_named("murmur2"), leat_partitioner_murmur2());
    cr_assert_eq(leat__partitioner_named("crc32"), leat_partitioner_crc32());
    cr_assert_eq(leat__partitioner_named("fnv1a"), leat_partitioner_fnv1a());
    cr_assert_eq(leat__partitioner_named("none"), leat_partitioner_none());
    cr_assert(!leat_partitioner_none()->partition && !leat__partitioner_named("md5"));
}
