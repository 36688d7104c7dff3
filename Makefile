# make          builds build/bin/shoal, build/bin/shoald and build/lib/libshoal.{so,a}
# make SANITIZE=1 builds the same under ASan and UBSan, in build/sanitize

BUILD ?= $(if $(SANITIZE),build/sanitize,build)
CFLAGS ?= $(if $(SANITIZE),-O1,-O2) -g

VERSION := $(shell sed -n 's/^.define SHOAL_VERSION "\(.*\)"/\1/p' include/shoal.h)
SONAME := libshoal.so.$(firstword $(subst ., ,$(VERSION)))

# msgpack-c changed its pkg-config name in 6.0.
MSGPACK := $(shell pkg-config --exists msgpack-c 2>/dev/null && echo msgpack-c || echo msgpack)
LIB_PACKAGES := libzmq $(MSGPACK) libisal inih libsodium libxxhash libutf8proc
CLI_PACKAGES := $(LIB_PACKAGES) libczmq jansson
SERVER_PACKAGES := $(LIB_PACKAGES) libczmq rocksdb jansson libcurl libmicrohttpd expat libcrypto libzstd
TEST_PACKAGES := $(sort $(CLI_PACKAGES) $(SERVER_PACKAGES)) cmocka
libraries = -Wl,--as-needed $(shell pkg-config --libs $(1)) -lm

WARNINGS := -Wall -Wextra -Wno-missing-field-initializers -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	$(if $(WERROR),-Werror)
SANITIZERS := $(if $(SANITIZE),-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all)
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -I. -Iinclude \
	$(filter -I%,$(shell pkg-config --cflags $(LIB_PACKAGES) 2>/dev/null))
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(SANITIZERS) -pthread -fPIC -fvisibility=hidden \
	-fno-omit-frame-pointer -MMD -MP $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) $(SANITIZERS) -pthread -Wl,-z,relro,-z,now $(CFLAGS) $(LDFLAGS)

sources = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

SERVER_SHARED := $(call sources,src/server) src/base/log.c
PROGRAMS_SHARED := $(call sources,src/json)
LIB_OBJECTS := $(call objects,$(filter-out $(SERVER_SHARED) $(PROGRAMS_SHARED), \
	$(call sources,src client/lib)))
SERVER_OBJECTS := $(call objects,$(SERVER_SHARED) $(PROGRAMS_SHARED) \
	$(filter-out nodes/shoald.c,$(call sources,nodes broker)))
CLI_OBJECTS := $(call objects,$(PROGRAMS_SHARED) \
	$(filter-out client/cli/main.c,$(call sources,client/cli)))

# The programs and the tests link the same archives, so a test can reach any module.
LIB_ARCHIVE := $(BUILD)/obj/lib.a
SERVER_ARCHIVE := $(BUILD)/obj/server.a
CLI_ARCHIVE := $(BUILD)/obj/cli.a

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/bin/shoal $(BUILD)/bin/shoald $(BUILD)/lib/libshoal.so $(BUILD)/lib/libshoal.a

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	@echo "  CC   $<"
	@$(COMPILE) -c $< -o $@

$(LIB_ARCHIVE): $(LIB_OBJECTS)
$(SERVER_ARCHIVE): $(SERVER_OBJECTS)
$(CLI_ARCHIVE): $(CLI_OBJECTS)
$(BUILD)/obj/%.a:
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/bin/shoal: PACKAGES := $(CLI_PACKAGES)
$(BUILD)/bin/shoal: $(call objects,client/cli/main.c) $(CLI_ARCHIVE) $(LIB_ARCHIVE)
$(BUILD)/bin/shoald: PACKAGES := $(SERVER_PACKAGES)
$(BUILD)/bin/shoald: $(call objects,nodes/shoald.c) $(SERVER_ARCHIVE) $(LIB_ARCHIVE)
$(BUILD)/bin/shoal $(BUILD)/bin/shoald:
	@mkdir -p $(@D)
	@echo "  LINK $@"
	@$(LINK) $^ $(call libraries,$(PACKAGES)) -o $@

$(BUILD)/lib/libshoal.so.$(VERSION): $(LIB_OBJECTS)
	@mkdir -p $(@D)
	@echo "  LINK $@"
	@$(LINK) -shared -Wl,-soname,$(SONAME) $^ $(call libraries,$(LIB_PACKAGES)) -o $@

$(BUILD)/lib/libshoal.so: $(BUILD)/lib/libshoal.so.$(VERSION)
	@ln -sf $(<F) $(@D)/$(SONAME)
	@ln -sf $(SONAME) $@

# One object with our inner names made local, so that they cannot clash with the program's.
$(BUILD)/lib/libshoal.a: $(LIB_OBJECTS)
	@mkdir -p $(@D)
	@echo "  LINK $@"
	@$(LD) -r $^ -o $(BUILD)/obj/libshoal.o
	@objcopy --localize-hidden $(BUILD)/obj/libshoal.o
	@rm -f $@
	@$(AR) qcs $@ $(BUILD)/obj/libshoal.o

clean:
	rm -rf build

include tests/tests.mk
include configs/install/install.mk
include broker/dashboard/dashboard.mk
include tests/chaos/chaos.mk
include tests/fuzz/fuzz.mk
include tests/bench/bench.mk
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
