/** Macros that every public header uses, and the library's version.
 *  Options structs start with `struct_size`, which their LEAT_* macro fills in. Zero in any other
 *  field means its default, and a NULL pointer to the struct means all defaults. They only ever
 *  grow at the end. The library copies them and their text, but no handle and no `user`. */
#ifndef LEAT_API_H
#define LEAT_API_H

#define LEAT_VERSION "1.0.0"
#define LEAT_VERSION_NUMBER 10000 /**< For #if: major * 10000 + minor * 100 + patch. */

#if defined(__GNUC__)
#define LEAT_API __attribute__((visibility("default")))
#define LEAT_NODISCARD __attribute__((warn_unused_result))
#define LEAT_NEVER_NULL __attribute__((returns_nonnull))
#define LEAT_PRINTF(text, first) __attribute__((format(printf, text, first)))
#else
#define LEAT_API
#define LEAT_NODISCARD
#define LEAT_NEVER_NULL
#define LEAT_PRINTF(text, first)
#endif

#ifdef __cplusplus
#define LEAT_BEGIN extern "C" {
#define LEAT_END }
#else
#define LEAT_BEGIN
#define LEAT_END
#endif

/** A pointer to an options struct of `type`, alive until the end of the enclosing block. */
#define LEAT_OPTIONS(type, ...) (&(const type){.struct_size = sizeof(type), __VA_ARGS__})

/** A NULL-terminated list of strings: `LEAT_LIST("web", "shop")`. */
#define LEAT_LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

/** A duration of none at all, where 0 means the default. */
#define LEAT_ZERO_MS (-1)

LEAT_BEGIN

/** The version of the library that is linked, which may be later than LEAT_VERSION. */
LEAT_API const char *leat_version(void);

LEAT_END
#endif
