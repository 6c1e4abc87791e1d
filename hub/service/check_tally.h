/* Counts the rows that share a problem, and makes one finding of each such group. */
#pragma once

#include "hub/service/check_private.h"

typedef enum {
    PROBLEM_UNREADABLE,
    PROBLEM_UNKNOWN_CODE,
    PROBLEM_DANGLING,
    PROBLEM_SHARED_KEY,
    PROBLEM_NO_STAMP,
    PROBLEM_FUTURE_STAMP,
    PROBLEM_UNLISTED,
    PROBLEM_AMBIGUOUS,
    PROBLEM_UNFIT,
    PROBLEM_NULL,
    PROBLEM_DUPLICATE,
    PROBLEM_CHECK,
    PROBLEM_GUARD,
    PROBLEM_ROUNDED,
    PROBLEM_READ_AS_NULL,
} Problem;

typedef struct {
    Problem problem;
    const Binding *source, *target; /* `target` is NULL for a problem in reading. */
    const Field *field;             /* Or NULL. */
    Value key;
    const char *detail; /* About this row, or NULL. For PROBLEM_UNKNOWN_CODE, the quoted value. */
    bool doubtful;      /* A rule may keep the row from going there. */
    const char *rule;   /* The address of the rule that the engine judged by, or NULL. */
} Instance;

typedef struct Tally Tally;

Tally *tally_new(Checker *checker);
void tally_add(Tally *tally, Instance instance);
void tally_close(Tally *tally); /* Gives the checker its findings. */
