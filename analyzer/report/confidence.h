#ifndef ANALYZER_REPORT_CONFIDENCE_H
#define ANALYZER_REPORT_CONFIDENCE_H

#include <stdint.h>

/* The exact (Clopper-Pearson) one-sided 95% upper bound on the failure rate of independent trials.
 */
double confidence__upper_bound(int64_t failures, int64_t trials);

#endif
