.PHONY: bench-bundle
bench-bundle: $(BUILD)/bin/eptrace $(MAKE_RACK) ## time collect, and analyze on a rack's bundle
	PYTHONPATH=bench/analyzer python3 bench/bundle/rack_bundle.py $(BUILD)
