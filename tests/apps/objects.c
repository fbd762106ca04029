/* Drives one handle of object storage: `objects URL [OPTION=VALUE]...`. Each line of standard input
 * is a JSON array of strings, a command and its arguments, and is answered with a line of JSON. The
 * first line printed tells how opening went. Contents travel in files. SIGUSR1 interrupts. */
#include <leat/json.h>
#include <leat/objects.h>

#include "base/clock.h"
#include "base/file.h"
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_WORDS = 8,
    MOST_THREADS = 256
};

static leat_objects *objects;
static leat_upload *upload;
static leat_buf reply, content;
static const char *words[MOST_WORDS];

static uint64_t number(int word)
{
    return strtoull(words[word], NULL, 10);
}

static leat_bytes load(int word)
{
    leat_buf_clear(&content);
    if (leat__file_read(words[word], SIZE_MAX, &content)) abort();
    return leat_buf_bytes(&content);
}

/* put NAME FILE */
static leat_error *put(void)
{
    return leat_objects_put(objects, words[1], load(2));
}

/* create NAME FILE */
static leat_error *create(void)
{
    bool created = false;
    leat_error *error = leat_objects_create(objects, words[1], load(2), &created);
    leat_json_put_bool(&reply, "result", created);
    return error;
}

/* get NAME OFFSET SIZE FILE: appends to the file. */
static leat_error *get(void)
{
    load(4);
    leat_error *error = leat_objects_get(objects, words[1], number(2), number(3), &content);
    FILE *file = fopen(words[4], "wb");
    if (!file || fwrite(content.data, 1, content.size, file) != content.size) abort();
    fclose(file);
    return error;
}

/* delete NAME */
static leat_error *copy(void)
{
    return leat_objects_copy(objects, words[1], words[2]);
}

static leat_error *delete_object(void)
{
    return leat_objects_delete(objects, words[1]);
}

static leat_error *note(const char *name, uint64_t size, void *user)
{
    uint64_t *left = user;
    if (!(*left)--) return leat_error_new(LEAT_ERR_CALLBACK, "enough");
    leat_json_begin_array(&reply, NULL);
    leat_json_put_string(&reply, NULL, leat_text(name));
    leat_json_put_int64(&reply, NULL, (int64_t)size);
    leat_json_end_array(&reply);
    return NULL;
}

/* list PREFIX MOST */
static leat_error *list(void)
{
    uint64_t left = number(2);
    leat_json_begin_array(&reply, "result");
    leat_error *error = leat_objects_list(objects, words[1], note, &left);
    leat_json_end_array(&reply);
    return error;
}

/* begin NAME, write FILE, finish, close */
static leat_error *begin_upload(void)
{
    return leat_upload_begin(objects, words[1], &upload);
}

static leat_error *write_upload(void)
{
    return leat_upload_write(upload, load(1));
}

static leat_error *finish_upload(void)
{
    return leat_upload_finish(upload);
}

static leat_error *close_upload(void)
{
    leat_upload_close(upload);
    upload = NULL;
    return NULL;
}

/* Runs `work` on as many threads as the first argument says, and reports their tally. */
static atomic_int tally, next_thread;

static leat_error *together(void *(*work)(void *))
{
    pthread_t threads[MOST_THREADS];
    size_t count = number(1);
    tally = next_thread = 0;
    int64_t start_ms = leat__clock_ms(CLOCK_MONOTONIC);
    int64_t start_cpu_ms = leat__clock_ms(CLOCK_PROCESS_CPUTIME_ID);
    for (size_t i = 0; i < count; i++)
        if (i == MOST_THREADS || pthread_create(&threads[i], NULL, work, NULL)) abort();
    leat_error *first = NULL;
    for (size_t i = 0; i < count; i++) {
        void *error;
        pthread_join(threads[i], &error);
        if (first) leat_error_free(error);
        if (!first) first = error;
    }
    leat_json_begin_object(&reply, "result");
    leat_json_put_int64(&reply, "tally", tally);
    leat_json_put_int64(&reply, "ms", leat__clock_ms(CLOCK_MONOTONIC) - start_ms);
    leat_json_put_int64(&reply, "cpu_ms", leat__clock_ms(CLOCK_PROCESS_CPUTIME_ID) - start_cpu_ms);
    leat_json_end_object(&reply);
    return first;
}

static void *read_ranges(void *unused)
{
    (void)unused;
    unsigned seed = (unsigned)next_thread++;
    size_t size = number(4);
    leat_buf got = {0};
    leat_error *error = NULL;
    for (uint64_t round = number(2); !error && round; round--) {
        size_t offset = (size_t)rand_r(&seed) % (content.size - size + 1);
        leat_buf_clear(&got);
        error = leat_objects_get(objects, words[3], offset, size, &got);
        tally += leat_bytes_equal(leat_buf_bytes(&got), (leat_bytes){content.data + offset, size});
    }
    leat_buf_free(&got);
    return error;
}

/* reads THREADS ROUNDS NAME SIZE FILE: tallies the random ranges that are as in the file. */
static leat_error *reads(void)
{
    load(5);
    return together(read_ranges);
}

static void *create_each(void *unused)
{
    (void)unused;
    leat_error *error = NULL;
    int thread = next_thread++;
    for (int round = 0; !error && round < (int)number(2); round++) {
        char name[256];
        snprintf(name, sizeof name, words[5] ? "%s%d-%d" : "%s%d", words[3], round, thread);
        bool created = false;
        error = leat_objects_create(objects, name, leat_buf_bytes(&content), &created);
        tally += created;
    }
    return error;
}

/* creates THREADS ROUNDS PREFIX FILE [apart]: tallies the objects created. Unless they are apart,
 * the threads race for the same names. */
static leat_error *creates(void)
{
    load(4);
    return together(create_each);
}

static const struct {
    const char *name;
    leat_error *(*run)(void);
} commands[] = {{"put", put},
                {"create", create},
                {"get", get},
                {"copy", copy},
                {"delete", delete_object},
                {"list", list},
                {"begin", begin_upload},
                {"write", write_upload},
                {"finish", finish_upload},
                {"close", close_upload},
                {"reads", reads},
                {"creates", creates}};

static leat_error *run(const char *line, leat_arena *arena)
{
    leat_json array, item;
    leat_bytes text;
    if (leat_json_parse(leat_text(line), &array)) abort();
    memset(words, 0, sizeof words);
    for (size_t cursor = 0, i = 0; leat_json_next(array, &cursor, NULL, &item); i++) {
        if (i == MOST_WORDS || !leat_json_to_string(item, arena, &text)) abort();
        words[i] = leat_arena_printf(arena, "%.*s", LEAT_FORMAT(text)).data;
    }
    for (size_t i = 0; words[0] && i < sizeof commands / sizeof *commands; i++)
        if (strcmp(words[0], commands[i].name) == 0) return commands[i].run();
    abort();
}

static void answer(leat_error *error)
{
    leat_json_put_int64(&reply, "code", leat_error_get_code(error));
    leat_json_put_string(&reply, "message", leat_text(leat_error_message(error)));
    leat_json_end_object(&reply);
    printf("%.*s\n", LEAT_FORMAT(leat_buf_bytes(&reply)));
    fflush(stdout);
    leat_error_free(error);
    leat_buf_clear(&reply);
    leat_json_begin_object(&reply, NULL);
}

/* Each call takes the next line of the file: KEY_ID SECRET LIFETIME_MS. */
static leat_error *next_credentials(leat_arena *arena, leat_credentials *credentials, void *user)
{
    char key_id[128], secret[128], lifetime[32];
    if (fscanf(user, "%127s %127s %31s", key_id, secret, lifetime) != 3)
        return leat_error_new(LEAT_ERR_NOT_FOUND, "the vault is empty");
    int64_t lifetime_ms = strtoll(lifetime, NULL, 10);
    credentials->access_key_id = leat_arena_printf(arena, "%s", key_id).data;
    credentials->secret_access_key = leat_arena_printf(arena, "%s", secret).data;
    credentials->expires_ms = lifetime_ms ? leat__clock_ms(CLOCK_REALTIME) + lifetime_ms : 0;
    return NULL;
}

static leat_objects_options read_options(char **arguments)
{
    leat_objects_options options = {.struct_size = sizeof options};
    for (char *value; (value = *arguments); arguments++) {
        const char *name = strsep(&value, "=");
        if (!value) abort();
        if (strcmp(name, "endpoint") == 0) options.endpoint = value;
        if (strcmp(name, "region") == 0) options.region = value;
        if (strcmp(name, "profile") == 0) options.profile = value;
        if (strcmp(name, "retry_ms") == 0) options.retry_ms = strtoll(value, NULL, 10);
        if (strcmp(name, "stall_ms") == 0) options.stall_ms = strtoll(value, NULL, 10);
        if (strcmp(name, "vault") == 0 && !options.credentials) {
            options.credentials = next_credentials;
            options.credentials_user = fopen(value, "re");
        }
    }
    return options;
}

static void *await_interrupt(void *signals)
{
    int signal_number;
    sigwait(signals, &signal_number);
    leat_objects_interrupt(objects);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc < 2) return 2;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);

    leat_objects_options options = read_options(argv + 2);
    leat_json_begin_object(&reply, NULL);
    answer(leat_objects_open(argv[1], &options, &objects));
    pthread_t waiter;
    if (pthread_create(&waiter, NULL, await_interrupt, &signals)) abort();

    leat_arena *arena = leat_arena_new();
    char *line = NULL;
    for (size_t room = 0; objects && getline(&line, &room, stdin) > 0; leat_arena_reset(arena))
        answer(run(line, arena));

    pthread_kill(waiter, SIGUSR1);
    pthread_join(waiter, NULL);
    leat_upload_close(upload);
    leat_objects_close(objects);
    if (options.credentials_user) fclose(options.credentials_user);
    free(line);
    leat_arena_free(arena);
    leat_buf_free(&content);
    leat_buf_free(&reply);
    return 0;
}
