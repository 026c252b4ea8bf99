MODULE_big = dynamo
OBJS = $(patsubst %.c,%.o,$(sort $(shell find src -name "*.c")))

EXTENSION = dynamo
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" dynamo.control)
CREATE_SCRIPT = dynamo--$(EXTVERSION).sql
UPDATE_SCRIPTS = $(patsubst sql/updates/%,dynamo--%.sql,$(wildcard sql/updates/*--*))
DATA_built = $(CREATE_SCRIPT) $(UPDATE_SCRIPTS)

PG_CPPFLAGS = -Isrc
PG_CFLAGS = -O2 -Werror=implicit-function-declaration -Wno-declaration-after-statement -MMD -MP

# Nothing can replace our functions, so the compiler may inline them and call them directly.
PG_CFLAGS += -fno-semantic-interposition

EXPORTS_MAP = tools/exports.map
SHLIB_LINK += -Wl,--version-script=$(EXPORTS_MAP)
SHLIB_LINK += -lmicrohttpd -lgnutls -lcurl -lcrypto -lz -ldeflate
EXTRA_CLEAN = $(OBJS:.o=.d) build

PG_CONFIG ?= pg_config
PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs 2>/dev/null))

ifeq ($(PGXS),)
all install clean:
	$(error $(PG_CONFIG) leads to no PostgreSQL server headers: set PG_CONFIG, or let "make run" install them)
else
# Nothing here gains from JIT inlining, and bitcode would need clang.
override with_llvm = no
include $(PGXS)
include tools/conda.mk
-include $(OBJS:.o=.d)

$(shlib): $(EXPORTS_MAP)

# Objects built for one server must not be linked for another.
$(OBJS): build/server
build/server: FORCE
	@mkdir -p build
	@$(PG_CONFIG) | cmp -s - $@ || $(PG_CONFIG) >$@

# The folder is a prerequisite so that removing a part rebuilds the script.
$(CREATE_SCRIPT): $(sort $(wildcard sql/install/*.sql)) sql/install
	cat $(filter %.sql,$^) >$@

# An update ends as an install does.
$(UPDATE_SCRIPTS): dynamo--%.sql: $(wildcard sql/updates/*/*.sql) sql/updates/% sql/install/99_privileges.sql
	cat $(sort $(wildcard sql/updates/$*/*.sql)) sql/install/99_privileges.sql >$@
endif

include tools/develop.mk
include tools/test.mk
include tools/release.mk

.PHONY: FORCE
