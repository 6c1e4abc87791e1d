/* A fresh hub for each test: in a temporary file, or in the PostgreSQL database whose URL is the program's argument. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "hub/base/error.h"
#include "hub/store/sql.h"

#define V(literal) ((Value){literal, sizeof(literal) - 1})

/* Two systems, and the first lines of an entity `thing` that both hold. */
#define SYSTEMS "systems: {crm: {url: 'sqlite:crm.db'}, erp: {url: 'sqlite:erp.db'}}\n"
#define THING(fields) "entities: {thing: {systems: {crm: {}, erp: {}}, fields: {" fields "}}}\n"

typedef struct {
    char *folder, *url;
    GPtrArray *mappings, *stores, *sets; /* Released after the test. */
    Arena *arena;
    GError *error;
    /* Of the last hub_use(). */
    Store *store;
    const Entity *entity;
    const Binding *crm, *erp;
} Hub;

/* Fails the test, with the store's message, if the call does. */
#define ok(hub, call) ((call) ? (void)0 : hub_fail(hub, #call, __LINE__))
void hub_fail(Hub *hub, const char *call, int line);
/* The last call failed with that code and those words. */
void hub_expect_error(Hub *hub, ErrorCode code, const char *words);

Store *hub_open(Hub *hub, const char *yaml, StoreMode mode); /* One more store; NULL with `error` set. */
/* Commits and closes the present store; opens another, which it adapts unless it only reads. */
void hub_use(Hub *hub, const char *yaml, StoreMode mode);

Records *hub_records(Hub *hub);
Record *hub_new_record(Records *records, int64_t id);
Record *hub_load(Hub *hub, Records *records, int64_t id);
void hub_save(Hub *hub, Records *records);

/* The result, with spaces between columns, `|` between rows, and `-` for null. */
const char *hub_select(Hub *hub, size_t width, const char *sql);
void assert_value(Value actual, Value expected);

int hub_setup(void **state);
int hub_teardown(void **state);
#define HUB_TEST(name) cmocka_unit_test_setup_teardown(name, hub_setup, hub_teardown)

/* Each file's tests. They give the number that failed. */
int store_record_tests(void);
int store_scout_tests(void);
int store_set_tests(void);
int store_life_tests(void);
