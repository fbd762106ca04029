#include "runtime/wire/scram.h"

#include "base/arena.h"
#include <criterion/criterion.h>

#define NONCE "rOprNGfwEbeRWgbNEkqO"
#define BOTH NONCE "%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0"
#define SALT "W22ZaJ0SNY7soEsUEjb6gQ=="

static leat_arena arena;
static leat__scram scram = {&arena, .username = "user", .password = "pencil", .nonce = NONCE};

static void tear_down(void)
{
    leat__arena_release(&arena);
}

TestSuite(wire_scram, .fini = tear_down);

Test(wire_scram, the_exchange_of_rfc_7677)
{
    cr_assert(leat_bytes_equal(leat__scram_first(&scram), LEAT_LITERAL("n,,n=user,r=" NONCE)));
    cr_assert(leat_bytes_equal(
        leat__scram_final(&scram, LEAT_LITERAL("r=" BOTH ",s=" SALT ",i=4096")),
        LEAT_LITERAL("c=biws,r=" BOTH ",p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=")));
    cr_assert(leat__scram_verified(&scram,
                                   LEAT_LITERAL("v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=")));
    cr_assert(!leat__scram_verified(&scram, LEAT_LITERAL("v=6rriTRBi23WpRR/wtup")));
    cr_assert(!leat__scram_verified(&scram, LEAT_NULL));
}

Test(wire_scram, a_name_is_escaped_and_an_unsound_challenge_gets_no_proof)
{
    scram.username = "a=b,c";
    cr_assert(leat_bytes_equal(leat__scram_first(&scram), LEAT_LITERAL("n,,n=a=3Db=2Cc,r=" NONCE)));
    static const char *const challenges[] = {"",
                                             "r=another-nonce-altogether,s=" SALT ",i=4096",
                                             "r=" NONCE ",s=" SALT ",i=4096",
                                             "r=" BOTH ",s=" SALT ",i=1",
                                             "r=" BOTH ",s=" SALT ",i=999999999",
                                             "r=" BOTH ",i=4096"};
    for (size_t i = 0; i < sizeof challenges / sizeof *challenges; i++)
        cr_assert_null(leat__scram_final(&scram, leat_text(challenges[i])).data);
    cr_assert(!leat__scram_verified(&scram, LEAT_LITERAL("v=")));
}
