/* What a new connection says first. These requests are in the protocol's older form. */
#include "runtime/wire/link.h"
#include "runtime/wire/scram.h"

typedef struct login {
    leat__link *link;
    leat__deadline *deadline;
    leat_arena arena;
    leat_buf request;
} login;

static leat__code check_versions(login *self)
{
    leat__link *link = self->link;
    leat__unpacker answer;
    leat__wire_request(&self->request, link->kafka, LEAT__API_VERSIONS);
    leat__code code = leat__link_exchange(link, &self->request, self->deadline, &answer);
    if (code) return code;
    leat__frame_i16(&answer);
    int32_t count = leat__frame_i32(&answer);
    for (const leat__wire_api *api = leat__wire_apis; api->name; api++) {
        leat__unpacker ranges = answer;
        bool spoken = false;
        for (int32_t i = 0; i < count && !ranges.failed; i++) {
            int32_t key = leat__frame_i16(&ranges);
            int32_t least = leat__frame_i16(&ranges);
            int32_t most = leat__frame_i16(&ranges);
            spoken |= key == api->key && least <= api->version && api->version <= most;
        }
        if (!spoken)
            return leat__link_fail(link, RD_KAFKA_RESP_ERR_UNSUPPORTED_VERSION,
                                   "it lacks version %d of %s; set transport=librdkafka",
                                   api->version, api->name);
    }
    return LEAT__WIRE_OK;
}

static leat__code refuse(login *self, leat_bytes why)
{
    return leat__link_fail(self->link, RD_KAFKA_RESP_ERR__AUTHENTICATION,
                           "SASL authentication failed: %.*s", LEAT_FORMAT(why));
}

static leat__code shake_hands(login *self)
{
    leat__link *link = self->link;
    leat__unpacker answer;
    leat__wire_request(&self->request, link->kafka, LEAT__API_SASL_HANDSHAKE);
    leat__wire_old_text(&self->request, link->kafka->profile->mechanism_name);
    leat__code code = leat__link_exchange(link, &self->request, self->deadline, &answer);
    if (code || !(code = leat__frame_i16(&answer))) return code;
    return refuse(self, leat_text(rd_kafka_err2str(code)));
}

/* `*reply` lasts until the next step. */
static leat__code step(login *self, leat_bytes message, leat_bytes *reply)
{
    leat__link *link = self->link;
    leat__unpacker answer;
    int64_t sent_ms = leat__system_now_ms();
    leat__wire_request(&self->request, link->kafka, LEAT__API_SASL_AUTHENTICATE);
    leat__wire_number(&self->request, (int64_t)message.size, 4);
    leat_buf_append(&self->request, message);
    leat__code code = leat__link_exchange(link, &self->request, self->deadline, &answer);
    if (code) return code;
    code = leat__frame_i16(&answer);
    int32_t size = leat__frame_i16(&answer);
    leat_bytes why = size > 0 ? leat__frame_take(&answer, (uint32_t)size) : LEAT_NULL;
    if (code) return refuse(self, why.data ? why : leat_text(rd_kafka_err2str(code)));
    *reply = leat__frame_take(&answer, (uint32_t)leat__frame_i32(&answer));
    int64_t lifetime_ms = leat__frame_i64(&answer);
    if (lifetime_ms > 0 && lifetime_ms < INT64_MAX / 2)
        link->renew_ms = sent_ms + lifetime_ms / 4 * 3;
    return answer.failed ? refuse(self, LEAT_LITERAL("its answer is cut short")) : LEAT__WIRE_OK;
}

static leat__code by_password(login *self, const leat__profile *profile)
{
    leat_bytes reply;
    leat_buf message = leat_arena_buf(&self->arena);
    leat_buf_append(&message, (leat_bytes){"", 1});
    leat_buf_append(&message, (leat_bytes){profile->username, strlen(profile->username) + 1});
    leat_buf_append(&message, leat_text(profile->password));
    return step(self, leat_buf_bytes(&message), &reply);
}

static leat__code by_scram(login *self, const leat__profile *profile)
{
    leat__scram scram = {.arena = &self->arena,
                         .sha512 = profile->mechanism == LEAT__SASL_SCRAM_512,
                         .username = profile->username,
                         .password = profile->password};
    leat_bytes reply = LEAT_NULL;
    leat_bytes message = leat__scram_first(&scram);
    if (!message.data) return refuse(self, LEAT_LITERAL("no nonce could be made"));
    leat__code code = step(self, message, &reply);
    if (code) return code;
    message = leat__scram_final(&scram, reply);
    if (!message.data) return refuse(self, LEAT_LITERAL("its SCRAM challenge is not sound"));
    if ((code = step(self, message, &reply)) || leat__scram_verified(&scram, reply)) return code;
    return refuse(self, LEAT_LITERAL("it does not know the password"));
}

/* A broker that refuses a token does so in a reply, not with an error. */
static leat__code by_token(login *self)
{
    leat_bytes reply = LEAT_NULL;
    leat_buf message = leat_arena_buf(&self->arena);
    if (!leat__tokens_greeting(self->link->kafka->tokens, &message))
        return refuse(self, LEAT_LITERAL("there is no token yet"));
    leat__code code = step(self, leat_buf_bytes(&message), &reply);
    return code || !reply.size ? code : refuse(self, reply);
}

static leat__code authenticate(login *self, const leat__profile *profile)
{
    leat__code code = shake_hands(self);
    if (code) return code;
    if (profile->mechanism == LEAT__SASL_PLAIN) return by_password(self, profile);
    return profile->mechanism == LEAT__SASL_OAUTH ? by_token(self) : by_scram(self, profile);
}

leat__code leat__link_log_in(leat__link *link, leat__deadline *deadline)
{
    login self = {.link = link, .deadline = deadline};
    const leat__profile *profile = link->kafka->profile;
    leat__code code = check_versions(&self);
    if (!code && profile->mechanism) code = authenticate(&self, profile);
    leat_buf_free(&self.request);
    leat__arena_release(&self.arena);
    return code;
}
