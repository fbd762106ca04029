/* Moving files from one storage to the other. One that is not what its commit says never becomes an
 * object, so whatever is staged is whole. */
#include "lake/replica/pass.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <xxhash.h>

#define PIECE_BYTES ((uint64_t)8 << 20)

typedef struct crew {
    const leat__replica *replica;
    leat__replica_job *job;
    void *user;
    pthread_mutex_t lock;
    size_t next, end; /* The end is the first job that has failed, if one has. */
    leat_error *error;
} crew;

static void *work(void *user)
{
    crew *self = user;
    pthread_mutex_lock(&self->lock);
    while (self->next < self->end) {
        size_t index = self->next++;
        pthread_mutex_unlock(&self->lock);
        leat_error *error = self->job(self->replica, index, self->user);
        pthread_mutex_lock(&self->lock);
        bool is_first = error && index < self->end;
        leat_error_free(is_first ? self->error : error);
        if (!is_first) continue;
        self->error = error;
        self->end = index;
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

/* The caller works too, so a thread that cannot be started only makes it slower. */
leat_error *leat__replica_each(const leat__replica *self, size_t count, leat__replica_job *job,
                               void *user, size_t *done)
{
    crew all = {self, job, user, PTHREAD_MUTEX_INITIALIZER, .end = count};
    pthread_t threads[LEAT__MOST_REPLICA_JOBS];
    size_t started = 0;
    while (started + 1 < self->options.jobs && started + 1 < count &&
           pthread_create(&threads[started], NULL, work, &all) == 0)
        started++;
    work(&all);
    while (started)
        pthread_join(threads[--started], NULL);
    pthread_mutex_destroy(&all.lock);
    if (done) *done = all.end;
    return all.error;
}

void leat__replica_staged_name(const leat__stock *file, char out[LEAT__STAGED_BYTES])
{
    snprintf(out, LEAT__STAGED_BYTES, LEAT__REPLICA_FOLDER "%s-%016" PRIx64 "-%016" PRIx64,
             file->added, XXH3_64bits(file->path, strlen(file->path)), file->checksum);
}

static leat_error *damaged(leat_objects *source, const leat__stock *file, const char *property)
{
    return leat_error_fix(
        leat_error_new(LEAT_ERR_CORRUPT, "%s in %s is damaged: its %s is not as commit %s wrote it",
                       file->path, leat_objects_url(source), property, file->added),
        "restore the file from a copy of the table");
}

/* It asks for a byte more than there should be, to notice a file that has grown. */
static leat_error *stream(leat_objects *source, const leat__stock *file, XXH3_state_t *hash,
                          leat_upload *upload)
{
    leat_buf piece = {0};
    leat_error *error = NULL;
    uint64_t offset = 0;
    for (bool is_last = false; !error && !is_last; offset += piece.size) {
        uint64_t size = file->bytes - offset;
        is_last = size <= PIECE_BYTES;
        if (!is_last) size = PIECE_BYTES;
        leat_buf_clear(&piece);
        if ((error = leat_objects_get(source, file->path, offset, size + is_last, &piece))) break;
        XXH3_64bits_update(hash, piece.data, piece.size);
        error = piece.size == size ? leat_upload_write(upload, leat_buf_bytes(&piece))
                                   : damaged(source, file, "size");
    }
    leat_buf_free(&piece);
    return error;
}

typedef struct haul {
    leat__files files;
    _Atomic uint64_t count, bytes;
} haul;

static leat_error *carry(const leat__replica *self, const leat__stock *file, const char *name,
                         bool has_checksum, haul *all)
{
    XXH3_state_t *hash = XXH3_createState();
    if (!hash) return leat_error_no_memory();
    XXH3_64bits_reset(hash);
    leat_upload *upload = NULL;
    leat_error *error = leat_upload_begin(self->options.target, name, &upload);
    if (!error) error = stream(self->options.source, file, hash, upload);
    if (!error && has_checksum && XXH3_64bits_digest(hash) != file->checksum)
        error = damaged(self->options.source, file, "checksum");
    if (!error) error = leat_upload_finish(upload);
    leat_upload_close(upload);
    XXH3_freeState(hash);
    if (error) return error;
    all->count++;
    all->bytes += file->bytes;
    return NULL;
}

static leat_error *fetch(const leat__replica *self, size_t index, void *user)
{
    haul *all = user;
    const leat__stock *file = all->files.items[index];
    char name[LEAT__STAGED_BYTES];
    leat__replica_staged_name(file, name);
    const leat__listed *staged = leat__listing_find(self->staged, name);
    return staged && staged->bytes == file->bytes ? NULL : carry(self, file, name, true, all);
}

static leat_error *fetch_all(leat__replica *self, leat__files files, leat__replica_job *job,
                             size_t *done)
{
    haul all = {.files = files};
    leat_error *error = leat__replica_each(self, files.count, job, &all, done);
    self->progress->files += all.count;
    self->progress->bytes += all.bytes;
    return error;
}

leat_error *leat__replica_fetch(leat__replica *self, leat__files files, size_t *done)
{
    return fetch_all(self, files, fetch, done);
}

/* Only Kafka has its checksum. One that has gone was published by a sink that still runs. */
static leat_error *fetch_unpublished(const leat__replica *self, size_t index, void *user)
{
    haul *all = user;
    const leat__stock *file = all->files.items[index];
    leat_error *error = carry(self, file, file->path, false, all);
    if (leat_error_get_code(error) != LEAT_ERR_NOT_FOUND) return error;
    leat_error_free(error);
    return NULL;
}

leat_error *leat__replica_fetch_unpublished(leat__replica *self)
{
    leat__listing theirs, ours;
    leat_error *error =
        leat__list(self->options.source, LEAT__STAGING_FOLDER, &self->arena, &theirs);
    if (error || !theirs.count ||
        (error = leat__list(self->options.target, LEAT__STAGING_FOLDER, &self->arena, &ours)))
        return error;
    leat__stock *stocks = leat__arena_array(&self->arena, theirs.count, sizeof *stocks);
    leat__files files = {leat__arena_array(&self->arena, theirs.count, sizeof(void *)), 0};
    if (!stocks || !files.items) return leat_error_no_memory();
    const char *round = leat__inventory_latest(&self->ours)->notes.round;
    for (size_t i = 0; i < theirs.count; i++) {
        const char *name = theirs.objects[i].name;
        char *time = leat_arena_alloc(&self->arena, LEAT__INSTANT_BYTES);
        if (!time) return leat_error_no_memory();
        if (!leat__instant_take(name + strlen(LEAT__STAGING_FOLDER), time) ||
            strcmp(time, round) <= 0 || leat__listing_find(ours, name))
            continue;
        stocks[i] = (leat__stock){.path = name, .bytes = theirs.objects[i].bytes, .added = time};
        files.items[files.count++] = &stocks[i];
    }
    return fetch_all(self, files, fetch_unpublished, NULL);
}
