/*
 * From the stored evidence to findings, their chain and the verdicts. The rules are the SQL files
 * in the folders here, which run in this order:
 *
 *   kinds/     once: each kind's place in a chain, and every sentence (see sentence.c)
 *   gather/    once: fills the tables that all sources share
 *   gather_logs/  once, if there are logs: adds their ranks, waits and faults to those tables
 *   gather_recorders/  once, if there are files of other recorders: the same for those
 *   evidence/  for each verdict, which is :verdict: temporary tables that several rules read
 *   findings/  for each verdict: the rules, which yield a kind and its arguments
 *   verdict/   for each verdict: the chain, the root cause, and what is left in doubt
 *   job/       once: ties together the verdicts of one incident
 *
 * A file that needs others of its folder names them in comments: "-- After: members job".
 */
#ifndef ANALYZER_RULES_RULES_H
#define ANALYZER_RULES_RULES_H

#include <sqlite3.h>

/* Judges every verdict. Returns 0 or a negative errno. */
int rules__apply(sqlite3 *db);

/* These add the SQL functions of their files. They return 0 if they could. */
int chains__register(sqlite3 *db);
int sentence__register(sqlite3 *db);

#endif
