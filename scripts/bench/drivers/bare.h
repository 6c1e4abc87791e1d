/* A driver with nothing on top, which does a connector's bulk work the plain fast way: it isolates no errors, reads
 * nothing back and keeps no rows. Its table is `bare`. */
#pragma once

#include "hub/model/connector.h"

#define BARE_COLUMNS "customer, status, total, note, changed"
enum { ID, CUSTOMER, STATUS, TOTAL, NOTE, CHANGED, WIDTH };

typedef enum { WORK_INSERT, WORK_READ, WORK_FETCH, WORK_UPDATE, WORK_DELETE, WORK_COUNT } Work;

typedef struct {
    const char *name; /* As in tests/contract/connector/serve.py. */
    const ConnectorType *type;
    const char *key, *stamp; /* The types of `id` and `changed`. */
    void *(*open)(const char *url);
    /* In one transaction; gives the number of rows. An insert leaves out ID, a read takes the whole table, a fetch
     * locks, and an update sets TOTAL and CHANGED. */
    size_t (*work)(void *connection, Work work, const Batch *rows);
    void (*close)(void *connection);
} Bare;

extern const Bare bare_postgres, bare_sqlite, bare_mariadb, bare_psqlodbc;
