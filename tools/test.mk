# The test suites: see doc/development.md.

# Tests spend much of their time waiting, so they outnumber the cores.
JOBS ?= $(if $(ONLY),0,3)

# The whole suite, in parallel.  ONLY is a path or a name.
PYTEST_ALL = $(VENV)/pytest $(if $(findstring /,$(ONLY)),$(ONLY),-k '$(ONLY)') \
	--numprocesses=$(JOBS) --dist=loadfile $(PYTEST_ARGS)

# $(call pytest_in,FOLDER) runs one folder, in one process.  ONLY is a name.
pytest_in = $(VENV)/pytest $1 -k '$(ONLY)' $(PYTEST_ARGS)

.PHONY: test test-citus test-cluster test-regions test-migration test-faults test-checked \
	test-clients fuzz stage-sanitized

test:
	$(call prepare,test,build/linearizable)
	$(if $(ONLY),,@$(RUN_MODULE) release.released)
	@$(PYTEST_ALL)

test-citus:
	@tools/setup server test
	@test -e "$$('$(PG_CONFIG)' --sharedir)/extension/citus.control" || \
		{ echo 'make test-citus needs a PostgreSQL with Citus installed: set PG_CONFIG' >&2; exit 1; }
	@$(SUBMAKE) -s stage build/linearizable
	@$(PYTEST_ALL) --citus

test-cluster:
	$(call prepare,test cluster)
	@$(call pytest_in,test/cluster)

# The library goes where the server's account can read it.
test-regions:
	$(call prepare,test)
	@gcc -O2 -shared -fPIC -o .local/skew.so test/regions/skew.c && chmod a+r .local/skew.so
	@$(call pytest_in,test/regions/three --timeout=600)

test-migration:
	$(call prepare,test)
	@MIGRATION_SEED=$(or $(SEED),0) MIGRATION_SEEDS=$(or $(SEEDS),200) \
		$(VENV)/pytest -s test/transfer/test_migration_seeds.py $(PYTEST_ARGS)

# See doc/faults.md.
test-faults:
	$(call prepare,test cluster faults,build/linearizable)
	@$(RUN_MODULE) faults $(call option,seed,$(SEED)) \
		$(call option,kinds,$(KINDS)) $(call option,crashes,$(CRASHES)) \
		$(call option,full-disks,$(FULL_DISKS)) $(call option,failovers,$(FAILOVERS))

build/linearizable: $(wildcard $(CHECKER_SOURCE)/*)
	cd $(CHECKER_SOURCE) && CGO_ENABLED=0 go build -buildvcs=false -o '$(CURDIR)/$@'

# PostgreSQL leaves its memory to exit(), and measures its stack by addresses.
test-checked: export ASAN_OPTIONS = detect_leaks=0:detect_stack_use_after_return=0:abort_on_error=1
test-checked: export UBSAN_OPTIONS = print_stacktrace=1:abort_on_error=1
test-checked:
	@tools/setup server test checked
	@tools/copy-server '$(PG_CONFIG)' >/dev/null
	@tools/build-checked-server
	@$(MAKE) -s test PG_CONFIG="$$(realpath .local)/checked/bin/pg_config"

# Other languages' clients.

CLIENTS = $(CURDIR)/build/clients

# What each client needs.  If ONLY is not one of these names, everything is built.
NEEDS_go = build/clients/shop.test build/clients/go-reader
NEEDS_guregu = build/clients/shop.test
NEEDS_java = build/clients/apps.jar
NEEDS_kcl = build/clients/apps.jar
NEEDS_terraform = build/clients/tools/terraform.stamp
NEEDS_awscli = build/clients/tools/awscli.stamp
NEEDS_onetable = build/clients/javascript/tests.stamp
NEEDS_awslite = build/clients/javascript/tests.stamp
NEEDS_rust = build/clients/parcels.test
NEEDS_lambda = $(addprefix build/clients/lambda/,aws-lambda-rie python.stamp node.stamp)
CLIENT_NAMES = go guregu java kcl terraform awscli onetable awslite rust lambda
CLIENT_NEEDS = $(or $(NEEDS_$(ONLY)),$(foreach name,$(CLIENT_NAMES),$(NEEDS_$(name))))
CLIENT_GROUPS = $(if $(filter %.jar,$(CLIENT_NEEDS)),java) \
	$(if $(filter $(NEEDS_lambda),$(CLIENT_NEEDS)),lambda)

test-clients:
	$(call prepare,test $(CLIENT_GROUPS),$(CLIENT_NEEDS))
	@$(call pytest_in,test/clients)

# Each tool comes from conda-forge, into a folder of its own.
PACKAGES_go = go-nocgo=1.26
PACKAGES_terraform = terraform=1.15.5 terraform-provider-aws=6.46.0
PACKAGES_awscli = awscli=2.36.47
PACKAGES_node = nodejs=24.16.0
PACKAGES_rust = rust=1.96.0
CLIENT_TOOLS = $(addprefix build/clients/tools/,go terraform awscli node rust)

# Each of these files changes only when its list does.
$(CLIENT_TOOLS:=.packages): build/clients/tools/%.packages: FORCE
	@mkdir -p $(@D)
	@echo '$(PACKAGES_$*)' | cmp -s - $@ || echo '$(PACKAGES_$*)' >$@

# The installations share micromamba's cache, so they take turns.
$(CLIENT_TOOLS:=.stamp): build/clients/tools/%.stamp: build/clients/tools/%.packages
	@command -v micromamba >/dev/null || { echo 'make test-clients needs micromamba' >&2; exit 1; }
	flock $(@D) micromamba create --quiet --yes --prefix '$(CLIENTS)/tools/$*' \
		--override-channels --channel conda-forge $(PACKAGES_$*)
	touch $@

CLIENT_GO = GOPATH='$(CLIENTS)/go' GOCACHE='$(CLIENTS)/go/cache' GOFLAGS=-modcacherw \
	'$(CLIENTS)/tools/go/bin/go'

build/clients/shop.test: $(wildcard test/clients/go/*) build/clients/tools/go.stamp
	cd test/clients/go && $(CLIENT_GO) vet && $(CLIENT_GO) test -c -o '$(CURDIR)/$@'

build/clients/go-reader: $(wildcard test/clients/go/go.* test/clients/go/reader/*) \
		build/clients/tools/go.stamp
	cd test/clients/go/reader && $(CLIENT_GO) vet && $(CLIENT_GO) build -buildvcs=false -o '$(CURDIR)/$@'

build/clients/javascript/packages.stamp: $(wildcard test/clients/javascript/package*.json) \
		build/clients/tools/node.stamp
	mkdir -p $(@D)
	cp $(filter %.json,$^) $(@D)
	PATH='$(CLIENTS)/tools/node/bin':"$$PATH" npm ci --prefix $(@D) --cache '$(CLIENTS)/npm' \
		--ignore-scripts --no-audit --no-fund --loglevel=error
	touch $@

# Node.js looks for packages beside the file that imports them.
build/clients/javascript/tests.stamp: $(wildcard test/clients/javascript/*.js) \
		build/clients/javascript/packages.stamp
	cp $(filter %.js,$^) $(@D)
	touch $@

# Clippy runs as the compiler's wrapper, since "cargo clippy" would go through the SDK a second time.
CLIENT_CARGO = PATH='$(CLIENTS)/tools/rust/bin':"$$PATH" CARGO_HOME='$(CLIENTS)/cargo' \
	CARGO_TARGET_DIR='$(CLIENTS)/cargo/target' RUSTC_WORKSPACE_WRAPPER=clippy-driver cargo
RUST_TESTS = build/clients/cargo/target/debug/deps/parcels-*

# Cargo puts a hash in the program's name.  The plus sign lets it share make's job slots.
build/clients/parcels.test: $(wildcard test/clients/rust/*) build/clients/tools/rust.stamp
	rm -f $(RUST_TESTS)
	+$(CLIENT_CARGO) test --quiet --locked --no-run --manifest-path test/clients/rust/Cargo.toml
	cp "$$(find $(RUST_TESTS) -executable)" $@

build/clients/jars.stamp: test/clients/java/pom.xml
	rm -rf build/clients/jars
	mvn --quiet --batch-mode --file $< -Dmaven.repo.local='$(CLIENTS)/maven' \
		org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies \
		-DoutputDirectory='$(CLIENTS)/jars'
	touch $@

build/clients/apps.jar: $(wildcard test/clients/java/*.java) build/clients/jars.stamp
	rm -rf build/clients/classes
	javac -Xlint:all,-path,-classfile -Werror -proc:none -cp 'build/clients/jars/*' \
		-d build/clients/classes $(filter %.java,$^)
	jar --create --file $@ -C build/clients/classes .

# Lambda's Runtime Interface Emulator, whose tags are not versions of a Go module.
EMULATOR = github.com/aws/aws-lambda-runtime-interface-emulator/cmd/aws-lambda-rie
EMULATOR_VERSION = v0.0.0-20261030222936-bef5c4ba774d

# It needs a later patch release of Go than the other clients, and Go fetches that as a module.
build/clients/lambda/aws-lambda-rie: tools/test.mk build/clients/tools/go.stamp
	GOTOOLCHAIN=go1.26.8 GOBIN='$(CLIENTS)/lambda' $(CLIENT_GO) install $(EMULATOR)@$(EMULATOR_VERSION)
	touch $@

build/clients/lambda/python.stamp: test/clients/lambda/requirements.txt
	/usr/bin/python3 -m venv --clear $(@D)/python
	$(@D)/python/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

# The runtime's install scripts compile it.  Without nodedir, they would download Node.js's headers.
build/clients/lambda/node.stamp: $(wildcard test/clients/lambda/package*.json) \
		build/clients/tools/node.stamp
	mkdir -p $(@D)
	cp $(filter %.json,$^) $(@D)
	PATH='$(CLIENTS)/tools/node/bin':"$$PATH" npm_config_nodedir='$(CLIENTS)/tools/node' \
		CPLUS_INCLUDE_PATH='$(CLIENTS)/tools/node/include' MAKEFLAGS= \
		npm ci --prefix $(@D) --cache '$(CLIENTS)/npm' --no-audit --no-fund --loglevel=error
	touch $@

# Fuzzing.

SANITIZE = -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
FUZZ_OBJS = $(addprefix build/fuzz/,$(OBJS) test/fuzz/redzones.o)
FUZZ_PRELOAD = $(shell gcc -print-file-name=libasan.so) $$(realpath .local)/asan-first.so

# The ordinary build is staged again afterwards, whatever happens.
fuzz:
	@tools/setup server test
	@$(SUBMAKE) -s stage-sanitized
	@trap '$(SUBMAKE) -s stage' EXIT; trap exit INT TERM; \
		$(RUN_MODULE) fuzz --preload "$(FUZZ_PRELOAD)" \
		$(call option,only,$(ONLY)) $(call option,duration,$(DURATION)) $(call option,seed,$(SEED))

# The empty library starts AddressSanitizer before any other constructor runs.
# Started by p11-kit's, inside newlocale(), it leaves setlocale() deadlocked.
stage-sanitized: stage build/fuzz/dynamo.so
	gcc -shared -fsanitize=address -Wl,-z,initfirst -o .local/asan-first.so -x c /dev/null
	install build/fuzz/dynamo.so "$$(tools/copy-server '$(PG_CONFIG)')$(pkglibdir)"

build/fuzz/dynamo.so: $(FUZZ_OBJS) $(EXPORTS_MAP)
	gcc -shared $(SANITIZE) -Wl,--wrap=palloc,--wrap=palloc0,--wrap=pnstrdup -o $@ $(FUZZ_OBJS) $(SHLIB_LINK)

build/fuzz/%.o: %.c build/server | $(SHIM_HEADERS)
	@mkdir -p $(@D)
	gcc $(CFLAGS) $(CPPFLAGS) -fPIC -O1 -U_FORTIFY_SOURCE $(SANITIZE) -c -o $@ $<

-include $(FUZZ_OBJS:.o=.d)
