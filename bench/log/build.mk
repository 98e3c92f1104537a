.PHONY: bench-log
bench-log: all ## time the analysis of a 1 GiB log beside grep
	python3 bench/log/throughput.py $(BUILD)/bin/eptrace
