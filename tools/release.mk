# Packages, and the tests of installing and upgrading: see doc/install.md and doc/upgrading.md.

# PGXN wants three numbers.
RELEASE = dynamo-$(EXTVERSION).0
ARCHIVE = build/$(RELEASE).tar.gz
RELEASE_FILES = $(sort Makefile dynamo.control META.json LICENSE README.md CHANGELOG.md \
	$(shell find src -name "*.[ch]" -o -name README.md) $(wildcard sql/install/*.sql sql/updates/*/*.sql doc/* deploy/* debian/source/*) \
	$(filter-out %/__pycache__,$(wildcard tools/*)) \
	$(addprefix debian/,changelog control.in pgversions rules))

.PHONY: dist deb test-install test-upgrade freeze

dist:
	@mkdir -p build
	@tar --create --gzip --file $(ARCHIVE) --transform 's,^,$(RELEASE)/,' \
		--owner=0 --group=0 --numeric-owner --mode=u+w,go=rX $(RELEASE_FILES)
	@echo $(ARCHIVE)

deb: dist
	@tools/setup server deb
	@tools/build-deb $(ARCHIVE) '$(PG_CONFIG)'

test-install:
	@tools/setup server test deb install
	@test/release/install/run $(ONLY)

# Each server is staged in turn, and .local/bin ends up at the new one.
OLD_PG_CONFIG ?= $$(tools/conda-server 16)
NEW_PG_CONFIG ?= $$(tools/conda-server 18)
test-upgrade:
	@tools/setup server test
	@old=$(OLD_PG_CONFIG) && new=$(NEW_PG_CONFIG) && \
		$(SUBMAKE) -s stage PG_CONFIG="$$old" && old_bindir=$$(realpath .local/bin) && \
		$(SUBMAKE) -s stage PG_CONFIG="$$new" && \
		OLD_BINDIR=$$old_bindir $(call pytest_in,test/release/upgrade)

freeze:
	$(call prepare,test)
	@$(RUN_MODULE) release.freeze
