# make test-citus: see doc/development.md.

.PHONY: test-citus

test-citus:
	@tools/setup server test
	@test -e "$$('$(PG_CONFIG)' --sharedir)/extension/citus.control" || \
		{ echo 'make test-citus needs a PostgreSQL with Citus installed: set PG_CONFIG' >&2; exit 1; }
	@$(SUBMAKE) -s stage build/linearizable
	@$(VENV)/pytest --citus $(if $(findstring /,$(ONLY)),$(ONLY),-k '$(ONLY)') \
		--numprocesses=$(JOBS) --dist=loadfile $(PYTEST_ARGS)
