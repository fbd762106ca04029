/* Puts, conditional puts, uploads in parts, copies and deletes.
 *
 * A request may take effect though its answer is lost, and libcurl itself repeats one whose kept
 * connection dies. The repeat of a create then finds the name taken, and that of a completion finds
 * its upload gone. So both write a random stamp into the object's metadata, and on such an answer
 * look whether the object is their own. */
#include "base/error.h"
#include "base/http.h"
#include "base/random.h"
#include "base/s3.h"
#include "base/url.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define STAMP_HEADER "x-amz-meta-leat-stamp"
#define FIRST_PART_BYTES ((size_t)8 << 20)
#define SINGLE_PUT_BYTES ((size_t)32 << 20)

/* S3 takes 10,000 parts, so they double in size after every thousand. */
enum {
    MOST_PARTS = 10000,
    PARTS_PER_SIZE = 1000,
    HTTP_NOT_FOUND = 404,
    HTTP_TAKEN = 412
};

typedef struct stamp {
    char line[sizeof STAMP_HEADER ": " + 32];
} stamp;

typedef struct multipart {
    leat__s3 *s3;
    const char *name;
    stamp stamp;
    char *id; /* NULL before the first part, and once it is complete. */
    int parts;
    leat_buf manifest; /* The parts so far, as the completion lists them. */
    leat_buf pending;  /* Less than a part. */
} multipart;

static leat_error *make_stamp(stamp *out)
{
    char digits[33];
    leat_error *error = leat__random_hex(digits, sizeof digits);
    if (error) return error;
    snprintf(out->line, sizeof out->line, STAMP_HEADER ": %s", digits);
    return NULL;
}

static leat_error *has_stamp(leat__s3 *s3, const char *name, const stamp *ours, bool *has)
{
    leat__s3_request request = {.method = "HEAD", .name = name, .expected_status = HTTP_NOT_FOUND};
    leat_error *error = leat__s3_send(s3, &request);
    *has = !error && leat_bytes_equal(leat__http_header_in(&request.exchange.headers, STAMP_HEADER),
                                      leat_text(ours->line + strlen(STAMP_HEADER ": ")));
    leat__s3_release(&request);
    return error;
}

/* A web server that says 200 to anything has stored nothing. */
static leat_error *etag_of(const leat__s3_request *request, leat_bytes *etag)
{
    *etag = leat__http_header_in(&request->exchange.headers, "ETag");
    if (etag->size) return NULL;
    return leat__s3_doubt_endpoint(leat_error_new(LEAT_ERR_SETTING, "the answer has no ETag"));
}

static leat_error *put_whole(leat__s3 *s3, const char *name, leat_bytes content)
{
    leat__s3_request request = {.method = "PUT", .name = name, .payload = content};
    leat_bytes etag;
    leat_error *error = leat__s3_send(s3, &request);
    if (!error) error = etag_of(&request, &etag);
    leat__s3_release(&request);
    return error;
}

static leat_error *create(leat__s3 *s3, const char *name, leat_bytes content, bool *created)
{
    stamp ours;
    leat_error *error = make_stamp(&ours);
    if (error) return error;
    leat__s3_request request = {.method = "PUT",
                                .name = name,
                                .lines = {"If-None-Match: *", ours.line},
                                .payload = content,
                                .expected_status = HTTP_TAKEN};
    leat_bytes etag;
    error = leat__s3_send(s3, &request);
    *created = request.exchange.status != HTTP_TAKEN;
    if (!error) error = *created ? etag_of(&request, &etag) : has_stamp(s3, name, &ours, created);
    leat__s3_release(&request);
    return error;
}

static leat_error *initiate(multipart *upload)
{
    leat_error *error = make_stamp(&upload->stamp);
    if (error) return error;
    leat__s3_request request = {.method = "POST",
                                .name = upload->name,
                                .lines = {upload->stamp.line},
                                .payload = LEAT_LITERAL(""),
                                .document = "InitiateMultipartUploadResult"};
    leat__s3_parameter(&request.query, "uploads", "");
    error = leat__s3_send(upload->s3, &request);
    const char *id = leat__xml_text(request.root, "UploadId");
    if (!error && !*id) error = leat_error_new(LEAT_ERR_IO, "the server gave the upload no id");
    if (!error && !(upload->id = strdup(id))) error = leat_error_no_memory();
    leat_buf_printf(&upload->manifest, "<CompleteMultipartUpload "
                                       "xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">");
    leat__s3_release(&request);
    return error;
}

static leat_error *send_part(multipart *upload, leat_bytes content)
{
    if (upload->parts == MOST_PARTS)
        return leat_error_new(LEAT_ERR_ARGUMENT, "S3 takes no object this large");
    leat_error *error = upload->id ? NULL : initiate(upload);
    if (error) return error;
    char number[16];
    snprintf(number, sizeof number, "%d", ++upload->parts);
    leat__s3_request request = {.method = "PUT", .name = upload->name, .payload = content};
    leat__s3_parameter(&request.query, "partNumber", number);
    leat__s3_parameter(&request.query, "uploadId", upload->id);
    leat_bytes etag = LEAT_NULL;
    error = leat__s3_send(upload->s3, &request);
    if (!error) error = etag_of(&request, &etag);
    leat_buf_printf(&upload->manifest, "<Part><PartNumber>%s</PartNumber><ETag>", number);
    leat__xml_escape(etag, &upload->manifest);
    leat_buf_printf(&upload->manifest, "</ETag></Part>");
    leat__s3_release(&request);
    return error;
}

static leat_error *complete(multipart *upload)
{
    leat_buf_printf(&upload->manifest, "</CompleteMultipartUpload>");
    if (upload->manifest.failed) return leat_error_no_memory();
    leat__s3_request request = {.method = "POST",
                                .name = upload->name,
                                .payload = leat_buf_bytes(&upload->manifest),
                                .document = "CompleteMultipartUploadResult",
                                .is_slow = true};
    leat__s3_parameter(&request.query, "uploadId", upload->id);
    leat_error *error = leat__s3_send(upload->s3, &request);
    if (error && leat__aws_fault_is(&request.fault, "NoSuchUpload")) {
        bool is_ours = false;
        leat_error *doubt = has_stamp(upload->s3, upload->name, &upload->stamp, &is_ours);
        if (doubt || is_ours) {
            leat_error_free(error);
            error = doubt;
        }
    }
    leat__s3_release(&request);
    if (error) return error;
    free(upload->id);
    upload->id = NULL;
    return NULL;
}

leat_error *leat__s3_upload_begin(const char *name, void **upload, void *user)
{
    multipart *begun = malloc(sizeof *begun);
    if (!begun) return leat_error_no_memory();
    *begun = (multipart){.s3 = user, .name = name};
    *upload = begun;
    return NULL;
}

leat_error *leat__s3_upload_write(void *handle, leat_bytes piece)
{
    multipart *upload = handle;
    leat_buf *pending = &upload->pending;
    leat_error *error = NULL;
    while (!error && piece.size) {
        size_t room = (FIRST_PART_BYTES << (upload->parts / PARTS_PER_SIZE)) - pending->size;
        leat_bytes taken = {piece.data, piece.size < room ? piece.size : room};
        piece = (leat_bytes){(const char *)piece.data + taken.size, piece.size - taken.size};
        if (taken.size == room && !pending->size) {
            error = send_part(upload, taken);
            continue;
        }
        leat_buf_append(pending, taken);
        if (pending->failed) return leat_error_no_memory();
        if (taken.size < room) break;
        error = send_part(upload, leat_buf_bytes(pending));
        leat_buf_clear(pending);
    }
    return error;
}

leat_error *leat__s3_upload_finish(void *handle)
{
    multipart *upload = handle;
    leat_bytes rest = leat_buf_bytes(&upload->pending);
    if (!upload->id) return put_whole(upload->s3, upload->name, rest);
    leat_error *error = rest.size ? send_part(upload, rest) : NULL;
    return error ? error : complete(upload);
}

void leat__s3_upload_close(void *handle)
{
    multipart *upload = handle;
    if (upload->id) {
        leat__s3_request request = {.method = "DELETE", .name = upload->name, .is_cleanup = true};
        leat__s3_parameter(&request.query, "uploadId", upload->id);
        bool was_interrupted = leat__http_pool_is_interrupted(upload->s3->pool);
        leat_error *error = leat__s3_send(upload->s3, &request);
        if (error && !was_interrupted && leat__http_pool_is_interrupted(upload->s3->pool))
            leat_error_free(leat__s3_send(upload->s3, &request));
        leat_error_free(error);
        leat__s3_release(&request);
    }
    free(upload->id);
    leat_buf_free(&upload->manifest);
    leat_buf_free(&upload->pending);
    free(upload);
}

leat_error *leat__s3_put(const char *name, leat_bytes content, bool *created, void *user)
{
    if (created) return create(user, name, content, created);
    if (content.size <= SINGLE_PUT_BYTES) return put_whole(user, name, content);
    void *upload = NULL;
    leat_error *error = leat__s3_upload_begin(name, &upload, user);
    if (!upload) return error;
    if (!(error = leat__s3_upload_write(upload, content))) error = leat__s3_upload_finish(upload);
    leat__s3_upload_close(upload);
    return error;
}

leat_error *leat__s3_copy(const char *from, const char *to, void *user)
{
    leat__s3 *s3 = user;
    leat_buf source = {0};
    leat_buf_printf(&source, "x-amz-copy-source: /%s/", s3->place.bucket);
    leat__percent_encode(leat_text(s3->place.prefix), "/", &source);
    leat__percent_encode(leat_text(from), "/", &source);
    leat_buf_append(&source, (leat_bytes){"", 1});
    leat__s3_request request = {.method = "PUT",
                                .name = to,
                                .lines = {source.data},
                                .payload = LEAT_LITERAL(""),
                                .document = "CopyObjectResult",
                                .is_slow = true};
    leat_error *error = source.failed ? leat_error_no_memory() : leat__s3_send(s3, &request);
    leat__s3_release(&request);
    leat_buf_free(&source);
    return error;
}

leat_error *leat__s3_remove(const char *name, void *user)
{
    leat__s3_request request = {.method = "DELETE", .name = name};
    leat_error *error = leat__s3_send(user, &request);
    leat__s3_release(&request);
    if (leat_error_get_code(error) != LEAT_ERR_NOT_FOUND) return error;
    leat_error_free(error);
    return NULL;
}
