.PHONY: bench-verify
bench-verify: $(BUILD)/bin/eptrace ## time the verifier against its targets
	python3 bench/verify/speed.py $<
