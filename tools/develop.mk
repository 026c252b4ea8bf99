# Targets for working on the extension: see doc/development.md.
#
# Each installs what it needs and then calls make again, because PGXS may not
# have been there when this make started.

SUBMAKE = $(MAKE) --no-print-directory -j$(shell nproc)
VENV = .venv/bin
RUN_MODULE = PYTHONPATH=tools:test $(VENV)/python -m
BIOME = cd test/wire/javascript && node_modules/.bin/biome check --config-path=. . ../../clients/javascript \
	../../clients/lambda
# This is Debian's, since rustup puts a rustfmt on the PATH even where it has installed none.
RUSTFMT = /usr/bin/rustfmt --edition 2021 test/clients/rust/*.rs
HCLFMT = build/hclfmt/hclfmt
CHECKER_SOURCE = test/faults/linearizable
PORT ?= 8000

# $(call prepare,GROUPS,TARGETS) installs those groups of tools/setup, stages the
# extension, and builds any further targets.
define prepare
@tools/setup server $1
@$(SUBMAKE) -s stage $2
endef

# $(call option,FLAG,VALUE) passes a flag only if it has a value.
option = $(if $2,--$1 $2)

.PHONY: run psql stop cluster cluster-stop bench chart stage

run:
	$(call prepare)
	@python3 tools/playground.py run --port '$(PORT)'

psql stop:
	@python3 tools/playground.py $@

# Three nodes with automatic failover: see doc/cluster.md.
cluster:
	$(call prepare,cluster)
	@python3 tools/trio.py start --port '$(PORT)'

cluster-stop:
	@python3 tools/trio.py stop

bench:
	$(call prepare,test bench,build/generator)
	@$(RUN_MODULE) bench $(call option,only,$(ONLY)) \
		$(call option,duration,$(DURATION)) $(call option,rounds,$(ROUNDS)) \
		$(call option,scale,$(SCALE)) $(if $(PEER),--peer '$(PEER)')

build/generator: test/bench/generator.c
	@mkdir -p build
	$(CC) -O2 -Wall -o $@ $< -lm

chart:
	@tools/setup chart
	@$(VENV)/python tools/chart.py doc/performance.md doc/performance.svg

# Install into a private copy of the server, whose programs are .local/bin/*.
stage: all
	@root=$$(tools/copy-server '$(PG_CONFIG)') && $(MAKE) -s install DESTDIR="$$root"

# FILES narrows the C checks.
FILES = $(sort $(shell find src -name "*.[ch]") $(wildcard test/*/*.[ch]))
C_CHECKS = $(addprefix lint-c/,$(filter %.c,$(FILES)))
SCRIPTS_TO_CHECK = $(shell grep -Il '^.!/bin/.*sh' -d skip .ci/* tools/* test/release/install/*)

# The server's headers are not ours to check.
LINT_CPPFLAGS = -isystem $(includedir_server) $(CPPFLAGS) -DUSE_ASSERT_CHECKING

CHECKS = $(addprefix lint-,format layers clocks shell lua python javascript go java rust terraform) $(C_CHECKS)

.PHONY: lint format $(CHECKS)

lint:
	@tools/setup server lint
	@$(SUBMAKE) -s --keep-going --output-sync $(CHECKS)
	@echo 'lint passed'

format:
	@tools/setup lint
	clang-format -i $(FILES)
	$(VENV)/ruff check --quiet --select I --fix
	$(VENV)/ruff format --quiet
	gofmt -s -w test/clients/go $(CHECKER_SOURCE)
	clang-format -i test/clients/java/*.java
	$(RUSTFMT)
	$(HCLFMT) -w test/clients/terraform/*.tf
	$(BIOME) --write

lint-format:
	clang-format --dry-run --Werror $(FILES)

lint-layers:
	python3 tools/check_layers.py

lint-clocks:
	python3 tools/check_clocks.py

lint-shell:
	shellcheck $(SCRIPTS_TO_CHECK)

lint-lua:
	luacheck --quiet --formatter plain test/bench

lint-python:
	$(VENV)/ruff check --quiet
	$(VENV)/ruff format --quiet --diff
	$(VENV)/mypy --no-error-summary

lint-javascript:
	$(BIOME) --error-on-warnings

# gofmt succeeds even when it finds a difference.
lint-go:
	! gofmt -s -d test/clients/go $(CHECKER_SOURCE) 2>&1 | grep ''
	cd $(CHECKER_SOURCE) && CGO_ENABLED=0 go vet

lint-java:
	clang-format --dry-run --Werror test/clients/java/*.java

lint-rust:
	$(RUSTFMT) --check

lint-terraform:
	$(HCLFMT) -check -require-no-change test/clients/terraform/*.tf >/dev/null

$(C_CHECKS): lint-c/%: % | $(SHIM_HEADERS)
	$(CC) $(filter-out -MMD -MP,$(CFLAGS)) $(LINT_CPPFLAGS) -Werror -S -o /dev/null $<
	clang-tidy --quiet $< -- -Wall -fno-caret-diagnostics $(LINT_CPPFLAGS)
