/* Errors. The code says what to do next; the message gives the place, the cause and the next step. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define NAVETTE_ERROR navette_error_quark()
GQuark navette_error_quark(void);

typedef enum {
    ERROR_USAGE,     /* A wrong call or mapping. */
    ERROR_NOT_FOUND, /* A call that names an entity, row or id that does not exist. */
    ERROR_SYSTEM,    /* A system failed or cannot be reached. Its connector is to be closed. */
    ERROR_TABLE,     /* One table is missing, forbidden or unlike its binding. The connector still works. */
    ERROR_RETRY,     /* A deadlock or a lock time-out: roll back and try again. */
    ERROR_HUB,       /* The hub's database failed. */
    ERROR_BUSY,      /* Another cycle holds the lock. */
} ErrorCode;

typedef enum { EXIT_CLEAN, EXIT_TROUBLE, EXIT_USAGE, EXIT_FAILED, EXIT_BUSY } ExitStatus;

/* Always returns false, so that a caller can `return error_set(...)`. Known secrets are masked. */
bool error_set(GError **error, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Append a "  detail: " or a "  hint: " line to an error that is set. Both return false. */
bool error_detail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool error_hint(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Adds `hint: Did you mean "…"?` if one of `names` (of const char *) is near `typed`, else lists them if they are
 * few. Returns false. */
bool error_suggest(GError **error, const char *typed, const GPtrArray *names);

bool error_is(const GError *error, ErrorCode code);
ExitStatus error_exit_status(const GError *error);
