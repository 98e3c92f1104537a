# Built as a user would build it: with nothing but the public headers and libeptrace.
EXAMPLE := $(BUILD)/examples/instrumented
TEST_PRODUCTS += $(EXAMPLE)
$(EXAMPLE): $(OBJ)/examples/instrumented.o $(BUILD)/lib/libeptrace.so
	$(link) -Wl,-rpath,'$$ORIGIN/../lib' -L$(BUILD)/lib -leptrace
