/* Prints what a Nexmark query must give: as `bench-digest --contents` would, or each row as a line
 * "KEY VALUE". */
#include "digest.h"
#include "filling.h"
#include "nexmark_model.h"

static void add(const char *key, const char *value, void *digest)
{
    digest_add(digest, 0, key, strlen(key), value, strlen(value));
}

static void print(const char *key, const char *value, void *user)
{
    (void)user;
    (void)printf("%s %s\n", key, value);
}

int main(int argc, char **argv)
{
    stream_digest digest = {0};
    uint64_t events = 0;
    bool rows = argc == 4 && strcmp(argv[1], "rows") == 0;
    bool valid = argc == 4 && (rows || !strcmp(argv[1], "digest")) && read_count(argv[3], &events);
    nexmark_model model = {{(int64_t)events, NEXMARK_PER_SECOND}, rows ? print : add, &digest};
    if (!valid || !nexmark_model_run(&model, argv[2])) {
        (void)fputs("usage: bench-answers rows|digest q1|q2|q3|q5|q7|q8 EVENTS\n", stderr);
        return 2;
    }
    if (!rows) (void)printf("%" PRIu64 " %" PRIu64 "\n", digest.records, digest.sum);
    return fflush(stdout) != 0 || ferror(stdout);
}
