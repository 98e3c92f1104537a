#include "analyzer/report/confidence.h"

#include <math.h>

#define SIGNIFICANCE 0.05
#define BISECTIONS 60

static double chance_of_at_most(int64_t failures, int64_t trials, double rate)
{
	double log_term = (double)trials * log1p(-rate);
	double sum = exp(log_term);

	for (int64_t k = 1; k <= failures; k++) {
		log_term += log((double)(trials - k + 1) / (double)k) + log(rate) - log1p(-rate);
		sum += exp(log_term);
	}
	return sum;
}

double confidence__upper_bound(int64_t failures, int64_t trials)
{
	double low = 0;
	double high = 1;

	if (failures >= trials)
		return 1;
	for (int i = 0; i < BISECTIONS; i++) {
		double middle = (low + high) / 2;

		if (chance_of_at_most(failures, trials, middle) > SIGNIFICANCE)
			low = middle;
		else
			high = middle;
	}
	return high;
}
