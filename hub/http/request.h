/* One call of the API, as its handler sees it. */
#pragma once

#include "hub/http/pool.h"
#include "hub/model/connector.h"
#include "hub/service/json.h"

typedef struct {
    Loan loan;
    const ConnectorType *const *connectors;
    const Entity *entity;    /* The one in the path, or NULL. */
    json_object *parameters; /* Those of the query or, on a POST, the body's members. */
} Request;

/* Each leaves `*out` as it is if the parameter is absent or null, and refuses one of another type. A number or a
 * boolean may be spelled as text. */
bool request_text(const Request *request, const char *name, const char **out, GError **error);
bool request_count(const Request *request, const char *name, int64_t *out, GError **error); /* 0 or more. */
bool request_number(const Request *request, const char *name, double *out, GError **error);
bool request_flag(const Request *request, const char *name, bool *out, GError **error);
bool request_counts(const Request *request, const char *name, GArray *out, GError **error); /* Appends int64_t. */
bool request_names(const Request *request, const char *name, char ***out, GError **error);  /* Between commas. */
/* A list. The array ends in NULL, is freed with g_free, and borrows its texts. */
bool request_texts(const Request *request, const char *name, const char ***out, GError **error);

/* Text that must be given; else NULL. */
const char *request_needed(const Request *request, const char *name, GError **error);
