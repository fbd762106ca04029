/* A pipe is spooled while it is first read, not before, so wrong input is refused at its first bad
 * line however long it is. zlib's inflate is used in place of gzread, which takes a damaged later
 * member for the end of the file. */
#define _POSIX_C_SOURCE 200809L
#include "csv_input.h"
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

struct csv_input {
    FILE *stream; /* The caller's, or `spool` after a rewind. */
    FILE *spool;
    off_t start;
    int64_t position;
    int64_t size; /* -1: unknown. */
    bool rewound, sniffed, gzipped, inside_member;
    z_stream zlib; /* Its next_in and avail_in track `chunk` for plain files too. */
    unsigned char chunk[1 << 16];
};

static leat_error *system_error(const char *what)
{
    return leat_error_new(LEAT_ERR_IO, "%s: %s", what, strerror(errno));
}

static leat_error *spool_error(void)
{
    return leat_error_fix(system_error("cannot keep a temporary copy"),
                          "set TMPDIR to a folder with room, or give a file's name");
}

static leat_error *open_spool(struct csv_input *input)
{
    const char *folder = getenv("TMPDIR");
    char path[4096];
    (void)snprintf(path, sizeof path, "%s/customer360-XXXXXX", folder && *folder ? folder : "/tmp");
    int descriptor = mkstemp(path);
    if (descriptor < 0) return spool_error();
    unlink(path);
    if ((input->spool = fdopen(descriptor, "w+b"))) return NULL;
    leat_error *error = spool_error();
    close(descriptor);
    return error;
}

leat_error *csv_input_open(FILE *stream, struct csv_input **out)
{
    struct csv_input *input = calloc(1, sizeof *input);
    if (!input) return leat_error_no_memory();
    input->stream = stream;
    input->size = -1;
    input->start = ftello(stream);

    leat_error *error = NULL;
    if (inflateInit2(&input->zlib, MAX_WBITS + 16) != Z_OK) {
        error = leat_error_no_memory();
    } else if (input->start < 0 || fseeko(stream, 0, SEEK_END) != 0) {
        input->start = 0;
        error = open_spool(input);
    } else {
        input->size = ftello(stream) - input->start;
        if (fseeko(stream, input->start, SEEK_SET) != 0) error = system_error("cannot read");
    }
    if (error)
        csv_input_close(input);
    else
        *out = input;
    return error;
}

static leat_error *read_chunk(struct csv_input *input)
{
    size_t wanted = sizeof input->chunk;
    if (input->rewound && input->size - input->position < (int64_t)wanted)
        wanted = (size_t)(input->size - input->position);
    size_t size = feof(input->stream) ? 0 : fread(input->chunk, 1, wanted, input->stream);
    if (ferror(input->stream)) return system_error("cannot read");
    if (input->rewound && size < wanted)
        return leat_error_new(LEAT_ERR_IO, "the file became shorter while it was being read");
    if (input->spool && !input->rewound && fwrite(input->chunk, 1, size, input->spool) != size)
        return spool_error();

    if (!input->sniffed) input->gzipped = size >= 2 && memcmp(input->chunk, "\x1f\x8b", 2) == 0;
    input->sniffed = true;
    input->position += (int64_t)size;
    input->zlib.next_in = input->chunk;
    input->zlib.avail_in = (uInt)size;
    return NULL;
}

static leat_error *gzip_error(const char *what)
{
    return leat_error_fix(leat_error_new(LEAT_ERR_CORRUPT, "the gzip data is %s", what),
                          "copy or download the file again");
}

static void copy_plain(z_stream *zlib)
{
    uInt size = zlib->avail_in < zlib->avail_out ? zlib->avail_in : zlib->avail_out;
    memcpy(zlib->next_out, zlib->next_in, size);
    zlib->next_in += size;
    zlib->avail_in -= size;
    zlib->next_out += size;
    zlib->avail_out -= size;
}

static leat_error *unzip(struct csv_input *input)
{
    z_stream *zlib = &input->zlib;
    if (!input->inside_member) {
        /* Archivers pad with zeros. */
        for (; zlib->avail_in && *zlib->next_in == 0; zlib->avail_in--)
            zlib->next_in++;
        if (!zlib->avail_in) return NULL;
        inflateReset(zlib);
    }
    int status = inflate(zlib, Z_NO_FLUSH);
    input->inside_member = status != Z_STREAM_END;
    if (status == Z_OK || status == Z_STREAM_END) return NULL;
    if (status == Z_MEM_ERROR) return leat_error_no_memory();
    return gzip_error(status == Z_BUF_ERROR ? "cut short" : "damaged");
}

leat_error *csv_input_read(struct csv_input *input, char *buffer, size_t capacity, size_t *size)
{
    z_stream *zlib = &input->zlib;
    zlib->next_out = (Bytef *)buffer;
    zlib->avail_out = (uInt)capacity;
    while (zlib->avail_out) {
        leat_error *error = NULL;
        if (!zlib->avail_in && (error = read_chunk(input))) return error;
        if (!zlib->avail_in && !input->inside_member) break;
        if (!input->gzipped)
            copy_plain(zlib);
        else if ((error = unzip(input)))
            return error;
    }
    *size = capacity - zlib->avail_out;
    return NULL;
}

leat_error *csv_input_rewind(struct csv_input *input)
{
    if (!input->rewound) {
        if (input->spool && fflush(input->spool) != 0) return spool_error();
        if (input->spool) input->stream = input->spool;
        input->size = input->position;
        input->rewound = true;
    }
    input->position = 0;
    input->inside_member = false;
    input->zlib.avail_in = 0;
    return fseeko(input->stream, input->start, SEEK_SET) ? system_error("cannot read again") : NULL;
}

int csv_input_percent(const struct csv_input *input)
{
    if (input->size <= 0) return -1;
    return input->position >= input->size ? 100 : (int)(input->position * 100 / input->size);
}

void csv_input_close(struct csv_input *input)
{
    if (!input) return;
    inflateEnd(&input->zlib);
    if (input->spool) (void)fclose(input->spool);
    free(input);
}
