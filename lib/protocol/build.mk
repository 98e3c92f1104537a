PROTOCOLS := parity tagged epoch
PROTOCOL_OBJECTS := $(PROTOCOLS:%=$(OBJ)/lib/protocol/compiled-%.o) $(OBJ)/lib/protocol/builtin.o

$(PROTOCOLS:%=$(OBJ)/lib/protocol/compiled-%.o): $(OBJ)/lib/protocol/compiled-%.o: lib/protocol/compiled.c
	$(compile) -DPROTOCOL_FILE='"$*.h"' -DPROTOCOL_NAME='"$*"' -DPROTOCOL_SYMBOL=$*_protocol

$(OBJ)/lib/protocol/builtin.o: DEFINES += -DBUILTIN_PROTOCOLS='$(foreach name,$(PROTOCOLS),PROTOCOL($(name)))'

$(eval $(call archive,protocol,$(PROTOCOL_OBJECTS)))

# What a protocol from outside the tree is compiled against.
PROTOCOL_STAGED := $(filter-out %/builtin.h,$(wildcard lib/protocol/*.h)) lib/protocol/compiled.c
$(eval $(call stage,$(PROTOCOL_STAGED),lib/protocol,share/eptrace/protocol))
